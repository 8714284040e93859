package gate

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/test/seeded"
)

// The input is a template's image, a space and a pod's.
var comparingImages = seeded.Property{
	Examples: []string{"agent:v1 mirror.test:5000/team/agent:v1", "agent@sha256:aa agent:v1@sha256:bb", "agent:v1 agent@sha256:aa", "registry.test:5000/agent agent:v2"},
	Holds: func(t rapid.TB, text string) {
		wanted, actual, _ := strings.Cut(text, " ")
		differs := func(image string) bool {
			return edited(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: image}}}}, &corev1.Container{Name: "a", Image: wanted})
		}
		if differs(wanted) {
			t.Fatalf("%q differs from itself", wanted)
		}
		if _, digest, _ := strings.Cut(wanted, "@"); digest != "" && !strings.HasSuffix(actual, "@"+digest) && !differs(actual) {
			t.Fatalf("%q is taken for %q", actual, wanted)
		}
	},
}

func FuzzImages(f *testing.F) { comparingImages.Fuzz(f) }

func TestAnImageIsItselfAndNoOtherDigest(t *testing.T) { comparingImages.Check(t) }
