package options

import (
	"crypto/x509"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// A Twin is a certificate that is not served, because one with the same names and another
// kind of key is. Served and Unserved are those kinds, such as "RSA".
type Twin struct {
	Title    string `json:"title"`
	Served   string `json:"served"`
	Unserved string `json:"unserved"`
}

// twinsOf returns the twins of the pairs among the given certificates.
func twinsOf(pairs []pki.Pair, given []*x509.Certificate) (twins []Twin) {
	for _, pair := range pairs {
		served := pair.Chain[0]
		names := pki.Names(served)
		i := slices.IndexFunc(given, func(other *x509.Certificate) bool {
			return other.PublicKeyAlgorithm != served.PublicKeyAlgorithm && len(names) > 0 && slices.Equal(pki.Names(other), names)
		})
		if i >= 0 {
			twins = append(twins, Twin{pki.Title(served), served.PublicKeyAlgorithm.String(), given[i].PublicKeyAlgorithm.String()})
		}
	}
	return twins
}
