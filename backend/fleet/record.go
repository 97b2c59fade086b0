package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// The labels and annotations that kelpie writes. They are a stored format: see docs/quarantine.md.
const (
	RecordLabel      = "kelpie/quarantine" // on every policy that a quarantine makes
	FenceLabel       = "kelpie/fence"      // on a fenced pod template
	BackupAnnotation = "kelpie/record"     // on a fenced workload
	StopAnnotation   = "kelpie/stopped"    // on a stopped workload; its UID
	ProofAnnotation  = "kelpie/proof"      // on the deny-all
	// WithdrawnAnnotation is on a disabled registration, and holds the Path of its workload.
	WithdrawnAnnotation = "kelpie/withdrawn"

	recordFormat    = 1
	maxRecordedPods = 100 // each that goes missing costs a request
)

// Record says who quarantined a workload, why, and how to undo it. It lives in the annotations of the deny-all.
type Record struct {
	Workload Key
	UID      types.UID // the workload that Undo is about
	By       string
	At       time.Time
	Reason   string
	Run      string   // differs after each quarantine or repair, so that a release can tell that one came between
	Pods     []string // those that it had then, by which one that leaves the selector is still found
	Undo     Undo
	Proof    Proof

	Policy   string // the name of the deny-all
	Version  string // its resourceVersion; empty when it is gone, and only the workload's copy is left
	Selector netpol.Selector
	Damage   error // why this record cannot be trusted to undo anything
}

// Undo lists the steps that were taken, or were about to be, with what each replaced.
type Undo struct {
	Fence         *Fence         `json:"fence,omitempty"`
	Admin         *Link          `json:"adminPolicy,omitempty"`
	Registrations []Registration `json:"registrations,omitempty"`
	Stop          *Stop          `json:"stop,omitempty"`
}

// Fence is a label on the pod template that the operator's policy follows and no pod gets.
type Fence struct {
	Value     string `json:"value"`
	WasPaused bool   `json:"wasPaused,omitempty"`    // of a Deployment
	Partition int32  `json:"wasPartition,omitempty"` // of a StatefulSet
}

// Link names an object in a record.
type Link struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Plural    string `json:"plural"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// LinkTo returns ref as it is recorded.
func LinkTo(ref kube.Ref) Link {
	return Link{ref.Group, ref.Version, ref.Kind, ref.Plural, ref.Namespace, ref.Name}
}

// Ref returns the object that l names.
func (l Link) Ref() kube.Ref {
	return kube.Resource{Group: l.Group, Version: l.Version, Kind: l.Kind, Plural: l.Plural}.Named(l.Namespace, l.Name)
}

// Registration is an MCP Gateway registration that was withdrawn.
type Registration struct {
	Link
	UID   types.UID       `json:"uid"`
	Saved json.RawMessage `json:"saved,omitempty"` // the whole object, when its API has no way to disable it
}

// Stop is a scale to zero, or a suspension.
type Stop struct {
	Replicas int `json:"wasReplicas"`
}

// Enforcement is whether the network plugin acts on policies.
type Enforcement string

// The results of a proof.
const (
	Unproven Enforcement = "unproven"
	Enforced Enforcement = "enforced"
	Ignored  Enforcement = "ignored"
)

// Proof is the last test of enforcement.
type Proof struct {
	Result Enforcement `json:"result"`
	Detail string      `json:"detail"`
	At     time.Time   `json:"at"`
}

func (r *Record) String() string { return fmt.Sprintf("by %s%s: %q", r.By, when(r.At), r.Reason) }

// Enforcement returns what has been shown of the network plugin.
func (r *Record) Enforcement() Enforcement {
	if r == nil {
		return Unproven
	}
	return cmp.Or(r.Proof.Result, Unproven)
}

// Annotations returns the record as it is stored.
func (r *Record) Annotations() map[string]string {
	undo, _ := json.Marshal(r.Undo) // plain structs, and JSON that the server sent
	annotations := map[string]string{
		"kelpie/format": strconv.Itoa(recordFormat), "kelpie/kind": r.Workload.Kind, "kelpie/workload": r.Workload.Name, "kelpie/uid": string(r.UID),
		"kelpie/by": r.By, "kelpie/at": r.At.UTC().Format(time.RFC3339), "kelpie/reason": r.Reason, "kelpie/undo": string(undo),
		"kelpie/run": r.Run, "kelpie/pods": strings.Join(capped(r.Pods), " "),
	}
	if r.Proof.Result != "" {
		proof, _ := json.Marshal(r.Proof)
		annotations[ProofAnnotation] = string(proof)
	}
	return annotations
}

func capped(pods []string) []string { return pods[:min(len(pods), maxRecordedPods)] }

// Backup returns the record as the value of BackupAnnotation.
func (r *Record) Backup() string {
	backup, _ := json.Marshal(r.Annotations())
	return string(backup)
}

func readRecord(key Key, annotations map[string]string) *Record {
	r := &Record{
		Workload: key, UID: types.UID(annotations["kelpie/uid"]), By: annotations["kelpie/by"], Reason: annotations["kelpie/reason"],
		Run: annotations["kelpie/run"], Pods: capped(strings.Fields(annotations["kelpie/pods"])),
	}
	// Neither is needed to undo anything.
	r.At, _ = time.Parse(time.RFC3339, annotations["kelpie/at"])
	_ = json.Unmarshal([]byte(annotations[ProofAnnotation]), &r.Proof)
	if format := annotations["kelpie/format"]; format != strconv.Itoa(recordFormat) {
		r.Damage = fmt.Errorf("its record has format %q, and this kelpie knows format %d; upgrade kelpie", format, recordFormat)
	} else if err := json.Unmarshal([]byte(annotations["kelpie/undo"]), &r.Undo); err != nil {
		r.Damage = fmt.Errorf("the kelpie/undo annotation of its record is damaged: %w", err)
	}
	r.dropForeignLinks()
	return r
}

// dropForeignLinks keeps only what a quarantine of this workload can have done. Whoever may edit the
// namespace's policies may edit the record, and a release acts on it with the rights of someone else.
func (r *Record) dropForeignLinks() {
	drop := func(link Link) {
		r.Damage = cmp.Or(r.Damage, fmt.Errorf("its record lists %s (%s), which a quarantine of it never touches", link.Ref(), link.Plural))
	}
	if link := r.Undo.Admin; link != nil && (!link.among(AdminPolicies) || link.Namespace != "" || link.Name != r.Workload.AdminPolicyName()) {
		drop(*link)
		r.Undo.Admin = nil
	}
	r.Undo.Registrations = slices.DeleteFunc(r.Undo.Registrations, func(registration Registration) bool {
		foreign := !registration.among(gateway.Generations) || registration.Saved != nil && registration.Namespace != r.Workload.Namespace
		if foreign {
			drop(registration.Link)
		}
		return foreign
	})
}

func (l Link) among(kinds []kube.Query) bool {
	return slices.ContainsFunc(kinds, func(q kube.Query) bool {
		return l.Group == q.Group && l.Kind == q.Kind && l.Plural == q.Plural && (l.Version == q.Version || slices.Contains(q.Older, l.Version))
	})
}

// PolicyName names the workload's deny-all. It is the same on every machine, so that two people's runs meet at one object.
func (k Key) PolicyName() string {
	if name := "kelpie-" + k.Name; k.Kind == kube.Deployments.Kind && len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return k.uniqueName(k.Name + "-" + strings.ToLower(k.Kind))
}

// HasRecord reports whether a workload that was read without policies is under quarantine. It is false if that cannot be read.
func (w *Workload) HasRecord(ctx context.Context, c *kube.Client) bool {
	policy, err := kube.Get[networkingv1.NetworkPolicy](ctx, c, kube.NetworkPolicies.Named(w.Namespace, w.PolicyName()))
	return w.Record != nil || err == nil && fromNetworkPolicy(kube.NetworkPolicies, policy).record != nil
}

// AdminPolicyName names the workload's cluster-wide deny.
func (k Key) AdminPolicyName() string { return k.uniqueName(k.Namespace + "-" + k.Name) }

// uniqueName returns a valid object name that starts like stem and that no other workload gets.
func (k Key) uniqueName(stem string) string {
	sum := sha256.Sum256([]byte(k.Path()))
	return fmt.Sprintf("kelpie-%s-%x", strings.TrimRight(stem[:min(len(stem), 200)], "-."), sum[:4])
}

func readBackup(key Key, annotations map[string]string) *Record {
	var saved map[string]string
	err := json.Unmarshal([]byte(annotations[BackupAnnotation]), &saved)
	r := readRecord(key, saved)
	if err != nil {
		r.Damage = fmt.Errorf("its template has the label %s, but its %s annotation is missing or damaged", FenceLabel, BackupAnnotation)
	}
	return r
}
