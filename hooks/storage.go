package hooks

import "strings"

// Storage lists the IDs, such as "data/0", of this unit's attached storage that
// has this name in metadata.yaml.
func (h *Hook) Storage(name string) ([]string, error) {
	var ids []string
	err := h.ask(&ids, "storage-list", "--", name)
	return ids, err
}

// StorageDir returns where the storage with this ID is mounted in the charm's own
// container. The workload sees it where metadata.yaml says.
func (h *Hook) StorageDir(id string) (string, error) {
	var storage struct {
		Location string `json:"location"`
	}
	err := h.ask(&storage, "storage-get", "-s", id)
	return storage.Location, err
}

// Resource fetches one of the charm's resources, and returns the path of its file.
// For an OCI image, that file says where the image is.
func (h *Hook) Resource(name string) (string, error) {
	path, err := h.Run("resource-get", "--", name)
	return strings.TrimSpace(string(path)), err
}
