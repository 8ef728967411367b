package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	jujucharm "github.com/juju/charm/v12"
	"github.com/juju/charm/v12/resource"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// charm is what an application runs: a function, a dispatch, or nothing.
type charm struct {
	fn    func(*hooks.Hook) error
	files string    // the unpacked charm
	meta  *metadata // nil if the test gave none
	peers []string
}

func (c *charm) runs() bool { return c.fn != nil || c.files != "" }

func (c *charm) containers() []string {
	if c.meta == nil {
		return nil
	}
	return c.meta.containers
}

func (c *charm) storage() []string {
	if c.meta == nil {
		return nil
	}
	return c.meta.storage
}

// metadata is what a charm declares. Models share it, and never change it.
type metadata struct {
	dir        string
	endpoints  map[string]jujucharm.Relation
	bindings   map[string]jujucharm.ExtraBinding
	peers      []string
	containers []string
	mounts     map[string]jujucharm.Container
	storage    []string
	resources  map[string]resource.Meta
	config     *jujucharm.Config
	actions    *jujucharm.Actions
}

func readMetadata(dir string) (*metadata, error) {
	files := os.DirFS(dir)
	meta, err := readFile(files, "metadata.yaml", jujucharm.ReadMeta, nil)
	if err != nil {
		return nil, err
	}
	if err := checkKubernetes(meta); err != nil {
		return nil, err
	}
	config, err := readFile(files, "config.yaml", jujucharm.ReadConfig, jujucharm.NewConfig())
	if err != nil {
		return nil, err
	}
	readActions := func(r io.Reader) (*jujucharm.Actions, error) { return jujucharm.ReadActionsYaml(meta.Name, r) }
	actions, err := readFile(files, "actions.yaml", readActions, jujucharm.NewActions())
	if err != nil {
		return nil, err
	}
	return &metadata{
		dir:        dir,
		endpoints:  meta.CombinedRelations(),
		bindings:   meta.ExtraBindings,
		peers:      slices.Sorted(maps.Keys(meta.Peers)),
		containers: slices.Sorted(maps.Keys(meta.Containers)),
		storage:    slices.Sorted(maps.Keys(meta.Storage)),
		mounts:     meta.Containers,
		resources:  meta.Resources,
		config:     config,
		actions:    actions,
	}, nil
}

// checkKubernetes refuses a charm whose hooks may follow a machine's rules, which are not modelled.
func checkKubernetes(meta *jujucharm.Meta) error {
	if meta.Subordinate {
		return errors.New("it is a subordinate charm, and the harness models only Kubernetes")
	}
	assumed, _ := json.Marshal(meta.Assumes) // It was parsed from the like.
	if len(meta.Containers) == 0 && !bytes.Contains(assumed, []byte(`"k8s-api`)) {
		return errors.New("it is a machine charm, and the harness models only Kubernetes: metadata.yaml needs containers, or k8s-api under assumes")
	}
	return nil
}

// readFile parses one of a charm's files. It is optional if it has a fallback.
func readFile[V any](files fs.FS, name string, parse func(io.Reader) (*V, error), fallback *V) (*V, error) {
	text, err := fs.ReadFile(files, name)
	if errors.Is(err, fs.ErrNotExist) && fallback != nil {
		return fallback, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the charm: %w", err)
	}
	value, err := parse(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("cannot parse %s: %w", name, err)
	}
	return value, nil
}

// Option is an option of [Model.Deploy]. [CharmDir] and [Peer] describe the
// charm, so they also apply to [App.Refresh].
type Option func(*deployment)

type deployment struct {
	units    *int
	model    string
	pods     []func(*Unit) func()
	metadata func() (*metadata, error)
	peers    []string
}

func gather(options []Option) deployment {
	var d deployment
	for _, option := range options {
		option(&d)
	}
	return d
}

// describe completes c with what the options say about it.
func (d deployment) describe(c *charm) error {
	if c.files != "" && (d.metadata != nil || d.peers != nil) {
		return errors.New("a packed charm has its own metadata")
	}
	if d.metadata != nil {
		var err error
		if c.meta, err = d.metadata(); err != nil {
			return err
		}
	}
	if c.meta != nil && d.peers != nil {
		return errors.New("the charm's metadata already says which peer endpoints it has")
	}
	if c.meta != nil {
		c.peers = c.meta.peers
	} else if d.peers != nil {
		c.peers = d.peers
	}
	return nil
}

// Units deploys n units rather than one.
func Units(n int) Option { return func(d *deployment) { d.units = &n } }

// CharmDir gives an application that is not packed the metadata.yaml,
// config.yaml and actions.yaml in dir. Without them it has no containers,
// storage or defaults, and takes any endpoint, option and action.
//
// The files are read once, however many models use the returned option.
func CharmDir(dir string) Option {
	read := sync.OnceValues(func() (*metadata, error) { return readMetadata(dir) })
	return func(d *deployment) { d.metadata = read }
}

// Peer gives a peer endpoint to a charm that has no metadata.
func Peer(endpoint string) Option {
	return func(d *deployment) { d.peers = append(d.peers, endpoint) }
}

// FromModel puts the application in another model, from which it consumes
// offers. Those it relates to know it only as "remote-<32 hex digits>".
func FromModel(name string) Option { return func(d *deployment) { d.model = name } }

// Pods lets a test stand in for the workload. Start is called whenever a unit
// gets a pod, before any hook runs there. The function it returns, if not nil,
// is called when that pod is deleted: on churn, refresh or removal, or when the
// test ends. Give the option once for each stand-in.
func Pods(start func(*Unit) (stop func())) Option {
	return func(d *deployment) { d.pods = append(d.pods, start) }
}
