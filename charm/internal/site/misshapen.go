package site

import (
	"errors"
	"fmt"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// This file words the fault of a value that is not what a setting takes.

type mismatchError struct{ want, got string }

func expected(want, got string) error { return mismatchError{want, got} }

func (m mismatchError) Error() string {
	return fmt.Sprintf("expected %s, got %s%s", m.want, quote.Value(m.got), typed.Hint(m.got))
}

// withShape rewords an error of [expected] about a list or a map, which has no text to quote.
// A wrapped error is about a part of the node, and stays as it is.
func withShape(err error, node *yaml.Node) error {
	mismatch, is := errors.AsType[mismatchError](err)
	shape := safeyaml.Shape(node)
	if !is || errors.Unwrap(err) != nil || mismatch.got != "" || shape == "" {
		return err
	}
	for key := range entries(node) {
		if key.Value == "" { // The key is what was quoted.
			return err
		}
	}
	return fmt.Errorf("expected %s, got %s", mismatch.want, shape)
}
