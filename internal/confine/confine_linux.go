package confine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const containerDefaults uint64 = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FSETID | 1<<unix.CAP_FOWNER |
	1<<unix.CAP_MKNOD | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_SETPCAP | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_KILL | 1<<unix.CAP_AUDIT_WRITE

// dropCapabilities acts on the calling thread alone.
func dropCapabilities() error {
	// A program that root starts gets all of the bounding set. Other users' programs get none of it.
	for capability := uintptr(0); capability < 64 && os.Geteuid() == 0; capability++ {
		bounded, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0) // It fails for numbers that the kernel lacks.
		if bounded != 1 || containerDefaults>>capability&1 == 1 {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if err != nil {
			return err
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var halves [2]unix.CapUserData
	err := unix.Capget(&header, &halves[0])
	for i := range halves {
		kept := uint32(containerDefaults >> (32 * i))
		halves[i] = unix.CapUserData{Effective: halves[i].Effective & kept, Permitted: halves[i].Permitted & kept}
	}
	return errors.Join(err, unix.Capset(&header, &halves[0]))
}
