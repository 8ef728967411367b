//go:build !linux

package confine

// dropCapabilities has nothing to do, since only Linux has capabilities.
func dropCapabilities() error { return nil }
