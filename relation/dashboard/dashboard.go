// Package dashboard is the provider of the grafana_dashboard interface: it
// gives dashboards to Grafana.
package dashboard

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
)

// Config is what a charm offers to Grafana.
type Config struct {
	Charm string // the charm's name
	// Dashboards holds each dashboard's JSON by a file name, such as
	// "shop.json". Each needs a "uid" of its own. Its panels should use the
	// data source "${prometheusds}" or "${lokids}"; Grafana adds drop-downs for
	// those, and for the model, application and unit.
	Dashboards map[string][]byte
}

// Provide publishes the dashboards, in the same bytes from
// whichever unit leads. A relation is blocked while Grafana says that it rejected
// them. They are parsed, and so can fail, only when they are to be sent.
// An invalid Config fails with [relation.ErrInvalidRequest].
func Provide(l *relation.Ledger, endpoint string, config Config) error {
	t, err := cos.TrackConsumers(l, endpoint, "grafana_dashboard")
	if err == nil && config.Charm == "" {
		err = fmt.Errorf("cannot provide %s: %w", endpoint, wire.InvalidRequest(errors.New("the charm has no name")))
	}
	if err != nil || len(t.Records) == 0 {
		return err
	}
	topology := cos.TopologyOf(l.Hook(), config.Charm)
	version := config.version(topology)
	err = t.Publish(relation.AppBag, version, func(current hooks.Bag) (hooks.Bag, error) {
		if strings.HasPrefix(current["dashboards"], `{"uuid":"`+version+`"`) {
			return nil, nil
		}
		text, err := config.encode(topology, version)
		return hooks.Bag{"dashboards": text}, err
	})
	if err != nil {
		return fmt.Errorf("cannot provide %s: %w", endpoint, err)
	}
	return nil
}

type offer struct {
	// Version takes the place of a random UUID that Grafana never reads. It
	// comes first, and shows that the bag is current without any compression.
	Version   string              `json:"uuid"`
	Templates map[string]template `json:"templates"`
}

type template struct {
	Charm     string       `json:"charm"`
	Content   string       `json:"content"`
	Topology  cos.Topology `json:"juju_topology"`
	Dropdowns bool         `json:"inject_dropdowns"`
}

func (c Config) version(topology cos.Topology) string {
	digests := make(map[string]string, len(c.Dashboards))
	for name, source := range c.Dashboards {
		digests[name] = digest.Of(source)
	}
	return digest.Of(fmt.Sprintf("%q %q", topology, digests)) // fmt sorts a map
}

func (c Config) encode(topology cos.Topology, version string) (string, error) {
	o := offer{Version: version, Templates: map[string]template{}}
	for name, source := range c.Dashboards {
		content, err := compress(source)
		if err != nil {
			return "", fmt.Errorf("cannot encode dashboard %q: %w", name, wire.InvalidRequest(err))
		}
		o.Templates["file:"+name] = template{Charm: c.Charm, Content: content, Topology: topology, Dropdowns: true}
	}
	text, err := json.Marshal(o)
	return string(text), err
}

// dictionary is larger than most dashboards. The default, 8 MiB, would cost
// several times that in memory.
const dictionary = 256 << 10

func compress(source []byte) (string, error) {
	var dashboard struct {
		UID string `json:"uid"`
	}
	if err := json.Unmarshal(source, &dashboard); err != nil {
		return "", err
	}
	if dashboard.UID == "" {
		return "", errors.New("it has no uid")
	}
	var packed bytes.Buffer
	w, err := xz.WriterConfig{DictCap: dictionary}.NewWriter(&packed)
	if err != nil {
		return "", err
	}
	_, err = w.Write(source)
	if err := errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes()), nil
}
