package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

// Duration is a length of time such as 500ms, 90s or 1h30m.
//
// +kubebuilder:validation:MaxLength=40
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,3})?(ms|s|m|h)){1,3}$`
// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than zero"
type Duration string

// Value is the length of time, or zero for text that validation refuses.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}

// Quantity is an amount of CPU or memory such as 2, 500m or 256Mi.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:Pattern=`^[0-9]{1,15}(\.[0-9]{1,3})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$`
type Quantity string

// UnmarshalJSON takes a string or a whole number. Unlike resource.Quantity it can decode
// everything that the schema admits, so no object can stall an informer.
func (q *Quantity) UnmarshalJSON(data []byte) error {
	var whole *int64
	if json.Unmarshal(data, &whole) == nil && whole != nil {
		*q = Quantity(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(q))
}

// ObjectName is the name of an object in the same namespace.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type ObjectName string

// VersionName names a frozen version of a dataset, such as v3 or 2027-01.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.+]*$`
type VersionName string

// Digest is a SHA-256 digest.
//
// +kubebuilder:validation:MaxLength=71
// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
type Digest string

// DigestOf digests data in a canonical form, which form names and versions.
func DigestOf(form string, data []byte) Digest {
	return DigestFrom(sha256.Sum256(append([]byte(form), data...)))
}

// DigestFrom spells a SHA-256 sum.
func DigestFrom(sum [sha256.Size]byte) Digest {
	return Digest(hex.AppendEncode(append(make([]byte, 0, len("sha256:")+2*sha256.Size), "sha256:"...), sum[:]))
}

// Short is the first twelve digits, enough to tell digests apart in a name or a message.
func (d Digest) Short() string {
	const start, end = len("sha256:"), len("sha256:") + 12
	if len(d) < end {
		return string(d)
	}
	return string(d[start:end])
}

// Verdict is what the evidence says.
type Verdict string

// The verdicts. Only a gate is ever Pending or NeedsApproval.
const (
	VerdictPending       Verdict = "Pending"
	VerdictPassed        Verdict = "Passed"
	VerdictFailed        Verdict = "Failed"
	VerdictInconclusive  Verdict = "Inconclusive"
	VerdictNeedsApproval Verdict = "NeedsApproval"
)

// LabelUsable lets runs and gates use the Secret or ServiceAccount on which it is "true".
// Without it, the right to create an EvalRun would be the right to read every Secret.
const LabelUsable = "evalatch.dev/usable"

// AnnotationHosts lists, with commas between them, the only hosts to which runs may send a usable Secret.
const AnnotationHosts = "evalatch.dev/hosts"

// KeyReference names one key of a ConfigMap or a Secret in the same namespace.
type KeyReference struct {
	// name of the object.
	// +required
	Name ObjectName `json:"name"`

	// key in it.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}
