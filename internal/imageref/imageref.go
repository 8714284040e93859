// Package imageref takes the name of an image apart as kustomize does, with no default registry or tag.
package imageref

import "strings"

// Reference is REPOSITORY:TAG@DIGEST.
type Reference struct{ Repository, Tag, Digest string }

// Split leaves empty what the name lacks.
func Split(name string) (parts Reference) {
	parts.Repository, parts.Digest, _ = strings.Cut(name, "@")
	// A colon before the last slash is that of the registry's port.
	if colon := strings.LastIndexByte(parts.Repository, ':'); colon > strings.LastIndexByte(parts.Repository, '/') {
		parts.Repository, parts.Tag = parts.Repository[:colon], parts.Repository[colon+1:]
	}
	return parts
}
