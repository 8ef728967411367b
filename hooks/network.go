package hooks

import (
	"errors"
	"slices"
	"strings"
)

// Network is how this unit is connected for one endpoint.
type Network struct {
	Interfaces []Interface `json:"bind-addresses"` // where to listen: on Kubernetes, the pod
	// Ingress is the addresses to give others: on Kubernetes, of Juju's Service.
	Ingress []string `json:"ingress-addresses"`
	Egress  []string `json:"egress-subnets"` // where others see our traffic come from
}

// Interface is a network interface. On Kubernetes it has no name and no MAC address.
type Interface struct {
	Name      string             `json:"interface-name"`
	MAC       string             `json:"mac-address"`
	Addresses []InterfaceAddress `json:"addresses"`
}

// InterfaceAddress is one address of an [Interface].
type InterfaceAddress struct {
	Value    string `json:"value"`
	CIDR     string `json:"cidr"`
	Hostname string `json:"hostname"`
}

// Network returns the network of an endpoint or an extra binding.
func (h *Hook) Network(endpoint string) (Network, error) {
	var network Network
	err := h.ask(&network, "network-get", endpoint)
	return network, err
}

// RelationNetwork is [Hook.Network] as one relation sees it, which can differ
// across models.
func (h *Hook) RelationNetwork(rel Relation) (Network, error) {
	var network Network
	err := h.ask(&network, "network-get", "-r", rel.String(), rel.Endpoint)
	return network, err
}

// Address returns the address that this unit listens on for an endpoint: on
// Kubernetes, the pod's. It is empty while Juju knows none.
func (h *Hook) Address(endpoint string) (string, error) {
	network, err := h.Network(endpoint)
	for _, device := range network.Interfaces { // on Juju 4.0 the first can be empty
		for _, address := range device.Addresses {
			if address.Value != "" {
				return address.Value, err
			}
		}
	}
	return "", err
}

// SetPorts makes these the whole of this unit's open ports. Each is such as "53/udp", or
// "8080" for TCP. It costs one call while they are right.
func (h *Hook) SetPorts(ports ...string) error {
	unwanted, err := h.OpenedPorts()
	if err != nil {
		return err
	}
	opened := slices.Clone(unwanted)
	for _, port := range ports {
		port = strings.ToLower(port)
		if !strings.Contains(port, "/") && port != "icmp" {
			port += "/tcp"
		}
		unwanted = slices.DeleteFunc(unwanted, func(old string) bool { return old == port })
		if !slices.Contains(opened, port) {
			err = errors.Join(err, h.OpenPort(port))
		}
	}
	for _, port := range unwanted {
		err = errors.Join(err, h.ClosePort(port))
	}
	return err
}

// OpenPort adds a port, such as "8080/tcp", to the application's Service.
func (h *Hook) OpenPort(port string) error { return h.do("open-port", "--", port) }

// ClosePort undoes [Hook.OpenPort].
func (h *Hook) ClosePort(port string) error { return h.do("close-port", "--", port) }

// OpenedPorts lists this unit's open ports, with this hook's changes.
func (h *Hook) OpenedPorts() ([]string, error) {
	var ports []string
	err := h.ask(&ports, "opened-ports")
	return ports, err
}
