package testbed

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// Cluster is a real kube-apiserver and etcd, with no controllers until a [Kubelet]
// needs them. The zero value starts them on first use, so a test binary can share one:
//
//	var cluster testbed.Cluster
//
//	func TestMain(m *testing.M) {
//		defer cluster.Close()
//		m.Run()
//	}
type Cluster struct {
	once sync.Once
	err  error

	dir          string
	claim        io.Closer
	host         string
	etcd, server *process
	tokens       map[Access]string
	transport    *http.Transport

	controlled  sync.Once
	controllers *process
	controlErr  error

	mu    sync.Mutex
	names map[string]int // how many namespaces have asked for each name
}

// Close stops the cluster, if it was started, and removes its files.
func (c *Cluster) Close() {
	c.controllers.end(syscall.SIGKILL)
	c.server.end(syscall.SIGKILL)
	c.etcd.end(syscall.SIGKILL)
	if c.claim != nil {
		c.claim.Close()
	}
	os.RemoveAll(c.dir)
}

func (c *Cluster) start() error {
	etcd, errEtcd := find(".tools/k8s/bin/etcd", "tools")
	server, errServer := find(".tools/k8s/bin/kube-apiserver", "tools")
	if err := errors.Join(errEtcd, errServer); err != nil {
		return err
	}
	ip, claim, err := reserveAddress()
	if err != nil {
		return err
	}
	c.claim, c.host = claim, ip+":16443"
	if c.dir, err = os.MkdirTemp("", "cluster-"); err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	store, peer := "http://"+ip+":12379", "http://"+ip+":12380"
	if c.etcd, err = c.run(etcd, "--data-dir=data", "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+store, "--advertise-client-urls="+store, "--election-timeout=100", "--heartbeat-interval=10",
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}
	if c.server, err = c.run(server, "--etcd-servers="+store, "--cert-dir=.",
		"--bind-address="+ip, "--secure-port=16443", "--advertise-address="+ip, "--endpoint-reconciler-type=none",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://kubernetes.default.svc", "--disable-admission-plugins=ServiceAccount",
		"--service-account-key-file=account.key", "--service-account-signing-key-file=account.key"); err != nil {
		return err
	}
	if err := c.server.await(c.ready); err != nil {
		return err
	}
	return c.grantRoles()
}

// nodeName is the one node. It is only a record, for pods to be placed on.
const nodeName = "node"

// startControllers runs Kubernetes' own controllers of StatefulSets, of endpoints
// and of disruption budgets, and its collector of objects whose owner has gone.
func (c *Cluster) startControllers() error {
	manager, err := find(".tools/k8s/bin/kube-controller-manager", "tools")
	if err != nil {
		return err
	}
	config := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "it",
		"clusters": [{"name": "it", "cluster": {"server": %q, "certificate-authority": "apiserver.crt", "tls-server-name": "kubernetes"}}],
		"users": [{"name": "it", "user": {"token": %q}}],
		"contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}]}`, "https://"+c.host, c.tokens[Trusted])
	if err := errors.Join(
		os.WriteFile(filepath.Join(c.dir, "kubeconfig"), []byte(config), 0o600),
		c.do(Trusted, http.MethodPost, "/api/v1/nodes", json.RawMessage(`{"metadata": {"name": "`+nodeName+`"}}`), nil),
	); err != nil {
		return err
	}
	c.controllers, err = c.run(manager, "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
		"--controllers=statefulset,endpointslice,disruption,garbagecollector")
	return err
}

func (c *Cluster) run(program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.dir, []string{}
	return startProcess(cmd, filepath.Join(c.dir, filepath.Base(program)+".log"), syscall.SIGKILL)
}

func (c *Cluster) writeCredentials() error {
	c.tokens = map[Access]string{Trusted: rand.Text(), Untrusted: rand.Text(), Rejected: rand.Text()}
	users := c.tokens[Trusted] + ",trusted,1,system:masters\n" + c.tokens[Untrusted] + ",untrusted,2\n"
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err,
		os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(users), 0o600),
		os.WriteFile(filepath.Join(c.dir, "account.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600))
}

func (c *Cluster) ready() error {
	if c.transport == nil {
		certificate, _ := os.ReadFile(filepath.Join(c.dir, "apiserver.crt"))
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(certificate) {
			return errors.New("it has written no certificate")
		}
		c.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "kubernetes"}}
	}
	return c.do(Trusted, http.MethodGet, "/readyz", nil, nil)
}

// The role is the one that Juju gives an application without trust.
const (
	untrustedRole = `{"metadata": {"name": "untrusted"}, "rules": [
		{"apiGroups": [""], "resources": ["pods", "services"], "verbs": ["get", "list", "patch"]},
		{"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["create"]},
		{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "list"]}]}`
	untrustedBinding = `{"metadata": {"name": "untrusted"},
		"roleRef": {"kind": "ClusterRole", "name": "untrusted"},
		"subjects": [{"kind": "User", "name": "untrusted"}]}`
)

func (c *Cluster) grantRoles() error {
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	if err := errors.Join(
		c.do(Trusted, http.MethodPost, rbac+"clusterroles", json.RawMessage(untrustedRole), nil),
		c.do(Trusted, http.MethodPost, rbac+"clusterrolebindings", json.RawMessage(untrustedBinding), nil),
	); err != nil {
		return err
	}
	return c.server.await(func() error { return c.do(Untrusted, http.MethodGet, "/api/v1/namespaces", nil, nil) })
}

var errNotFound = errors.New("not found")

// do calls the API server itself, past any faults and uncounted.
func (c *Cluster) do(as Access, method, path string, body, result any) error {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, "https://"+c.host+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.tokens[as])
	request.Header.Set("Content-Type", "application/json")
	if _, apply := body.(applied); apply {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	} else if _, merge := body.(strategic); merge {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	} else if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := (&http.Client{Transport: c.transport, Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return errNotFound
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s", response.Status, answer)
	case result != nil:
		return json.Unmarshal(answer, result)
	}
	return nil
}
