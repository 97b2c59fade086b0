// Package trust decides which roots and keys vouch for cards: those that the user names, or else the cluster's own.
package trust

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/textfile"
)

const (
	maxFileSize = 4 << 20
	// SPIRE rotates its roots, and an old bundle would fail every newly signed card.
	maxAge = time.Minute
	// RetryAfter is how long a failure to read the cluster is remembered.
	RetryAfter = 5 * time.Second
)

// Policy is what is trusted at one moment. Nobody edits it.
type Policy struct {
	card.Trust
	Domain   string             // the trust domain that the user named
	signer   card.Identity      // the one that the user demands, if any
	Operator *platform.Operator // nil when there is none, or it cannot be read
	NoBundle string             // why there is no bundle, as a clause
}

// Identity returns who should sign a workload's card. boundTo is the trust domain that its AgentCard names, if any.
func (p *Policy) Identity(namespace, serviceAccount, boundTo string) card.Identity {
	if p.signer.ID != "" {
		return p.signer
	}
	domain := cmp.Or(p.Domain, boundTo)
	if domain == "" && p.Operator != nil {
		domain = p.Operator.Domain
	}
	return card.Identity{Domain: cmp.Or(domain, p.Bundle.Domain()), Namespace: namespace, ServiceAccount: serviceAccount}
}

// Source hands out the current Policy. It is safe for concurrent use.
type Source struct {
	client *kube.Client
	named  Policy

	mu      sync.Mutex
	current *Policy
	expires time.Time
	failed  bool
}

// NewSource reads the files that the settings name. With a nil client, nothing else is trusted.
func NewSource(settings config.Trust, client *kube.Client) (*Source, error) {
	s := &Source{client: client}
	s.named.Signers, s.named.AllowUncovered = settings.Signers, settings.AllowUncovered
	s.named.Domain = strings.Trim(strings.TrimPrefix(settings.Domain, "spiffe://"), "/")
	for _, signer := range settings.Signers {
		if _, err := card.ParseIdentity(signer); err != nil {
			return nil, fmt.Errorf("trust.signers: %w", err)
		}
	}
	var err error
	if settings.Signer != "" {
		if s.named.signer, err = card.ParseIdentity(settings.Signer); err != nil {
			return nil, err
		}
	}
	if s.named.Bundle, err = readFile(settings.Bundle, card.ParseBundle); err != nil {
		return nil, err
	}
	if s.named.Keys, err = readFile(settings.JWKS, card.ParseKeys); err != nil {
		return nil, err
	}
	return s, nil
}

func readFile[T any](path string, parse func([]byte, string) (*T, error)) (*T, error) {
	if path == "" {
		return nil, nil
	}
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(data, path)
}

// Named returns the part of the policy that needs no request.
func (s *Source) Named() *Policy { return &s.named }

// Current returns the policy, reading the cluster again if it is old. The pointer changes only with the content.
func (s *Source) Current(ctx context.Context) *Policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		return &s.named
	}
	if time.Now().Before(s.expires) {
		return s.current
	}
	found, err := s.read(ctx)
	if s.expires, s.failed = time.Now().Add(maxAge), err != nil; s.failed {
		s.expires = time.Now().Add(RetryAfter)
	}
	if ctx.Err() != nil {
		s.expires = time.Time{} // the next caller may have more patience
	}
	if s.current == nil || err == nil && !found.equal(s.current) {
		s.current = found
	}
	return s.current
}

// Failed reports whether the last reading of the cluster failed in a way that may pass.
func (s *Source) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

func (p *Policy) equal(other *Policy) bool {
	return p.NoBundle == other.NoBundle && reflect.DeepEqual(p.Operator, other.Operator) &&
		(p.Bundle == nil || slices.EqualFunc(p.Bundle.Roots, other.Bundle.Roots, (*x509.Certificate).Equal))
}

// read returns the policy, and an error if trying again may give a better one.
func (s *Source) read(ctx context.Context) (*Policy, error) {
	p := s.named
	var err error
	if p.Operator, err = platform.FindOperator(ctx, s.client); err != nil && !kube.IsForbidden(err) {
		// The usual places would be a guess, when the operator may name another.
		if p.Bundle == nil {
			p.NoBundle = "the operator's settings could not be read: " + err.Error()
		}
		return &p, err
	}
	if p.Bundle != nil {
		return &p, nil
	}
	if o := p.Operator; o != nil && o.Bundle.Name != "" {
		if p.Bundle, err = s.readBundle(ctx, o.Bundle, o.BundleKey, ", as the operator is set up"); err != nil {
			p.NoBundle = fmt.Sprintf("the operator's %s could not be used: %v", o.Bundle, err)
		}
	} else if p.Bundle, err = s.usualBundle(ctx); p.Bundle == nil {
		p.NoBundle = "there is no ConfigMap spire-bundle in SPIRE's or the platform's namespaces"
		if err != nil {
			p.NoBundle = "SPIRE's ConfigMap could not be used: " + err.Error()
		}
	}
	if kube.IsForbidden(err) || kube.IsNotFound(err) {
		err = nil
	}
	return &p, err
}

// usualBundle looks only where an administrator installs SPIRE: whoever can write the bundle can verify any card.
func (s *Source) usualBundle(ctx context.Context) (*card.Bundle, error) {
	namespaces := []string{"spire-system", "zero-trust-workload-identity-manager"}
	for _, spelling := range platform.Spellings {
		namespaces = append(namespaces, spelling.Namespace())
	}
	var failure error
	for _, namespace := range namespaces {
		bundle, err := s.readBundle(ctx, kube.ConfigMaps.Named(namespace, "spire-bundle"), "", "")
		if err == nil {
			if err = s.refuseAgentNamespace(ctx, namespace); err == nil {
				return bundle, nil
			}
		}
		if !kube.IsNotFound(err) {
			failure = cmp.Or(failure, err)
		}
	}
	return nil, failure
}

func (s *Source) refuseAgentNamespace(ctx context.Context, name string) error {
	namespace, err := kube.Get[corev1.Namespace](ctx, s.client, kube.Namespaces.Named("", name))
	if kube.IsForbidden(err) {
		return nil // reading namespaces is optional, and the name alone is the main guard
	} else if err != nil {
		return err
	}
	for _, spelling := range platform.Spellings {
		if namespace.Labels[string(spelling)+"-enabled"] == "true" {
			return fmt.Errorf("namespace %s holds agents, whose owners could write a bundle there", name)
		}
	}
	return nil
}

func (s *Source) readBundle(ctx context.Context, ref kube.Ref, key, how string) (*card.Bundle, error) {
	configMap, err := kube.Get[corev1.ConfigMap](ctx, s.client, ref)
	if err != nil {
		return nil, err
	}
	keys := []string{"bundle.spiffe", "bundle.crt"}
	if key != "" {
		keys = []string{key}
	}
	for _, key := range keys {
		if text, ok := configMap.Data[key]; ok {
			data, err := textfile.Read(strings.NewReader(text), maxFileSize)
			if err != nil {
				return nil, err
			}
			return card.ParseBundle(data, ref.String()+how)
		}
	}
	return nil, errors.New("it has no key " + strings.Join(keys, " or "))
}
