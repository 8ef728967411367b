// Package confine gives the tests' stand-ins for containers no more capabilities than
// a container has under Juju: those that containerd leaves to root by default.
package confine

import (
	"fmt"
	"runtime"
)

// Run calls f on a thread that has only a container's capabilities, as have all
// processes that f starts. Goroutines that f starts are not confined.
func Run(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
		err := dropCapabilities()
		if err != nil {
			result <- fmt.Errorf("cannot drop capabilities: %w", err)
			return
		}
		result <- f()
	}()
	return <-result
}
