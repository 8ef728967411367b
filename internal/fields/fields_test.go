package fields_test

import (
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/fields"
)

type (
	common struct {
		Mode string `json:"mode" validate:"omitempty,oneof=ro rw"`
	}
	tree   map[string]tree
	server struct {
		common
		Host    string            `json:"host"    validate:"required_if=Mode rw,required_without=Address,omitempty,hostname|ip"`
		Address netip.Addr        `json:"address,omitzero"`
		First   int               `json:"first"   validate:"ltefield=Last,excluded_with=Host"`
		Last    *uint16           `json:"last"    validate:"omitnil,gtefield=First"`
		Every   time.Duration     `json:"every,omitempty" validate:"omitempty,min=1s"`
		From    time.Time         `json:"from,omitzero"   validate:"omitzero,gt"`
		Labels  map[string]string `json:"labels"  validate:"max=3,dive,keys,alpha,endkeys,required"`
		Peers   []server          `json:"peers"   validate:"unique=Host,dive"`
		Next    *server           `json:"next"    validate:"omitempty"`
		Extra   any               `json:"extra"   validate:"omitempty,min=1"`
		Tree    tree              `json:"tree"`
	}
)

func TestSoundTagsAndTypesPass(t *testing.T) {
	assert.NoError(t, fields.CheckRules(reflect.TypeFor[server]()))
	assert.NoError(t, fields.CheckStorable(reflect.TypeFor[server](), true))
}

func TestWhatIsEncodedFillsTheSameValue(t *testing.T) {
	sent := server{common: common{"ro"}, Host: "2024", Address: netip.MustParseAddr("192.0.2.7"), Labels: map[string]string{"a": "b"}}
	bag, err := fields.Encode(&sent)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"mode": "ro", "host": "2024", "address": "192.0.2.7", "first": "0", "labels": `{"a":"b"}`,
		"last": "", "every": "", "from": "", "peers": "", "next": "", "extra": "", "tree": "",
	}, bag)
	var got server
	_, err = fields.Fill(&got, bag)
	require.NoError(t, err)
	assert.Equal(t, sent, got)
}
