package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kelpie-tui/kelpie/internal/words"
)

var (
	// ErrNotServed means that the cluster has no such API, as when a CRD is not installed.
	ErrNotServed = errors.New("the cluster does not serve this API")
	// ErrReadOnly is returned for every write under --readonly.
	ErrReadOnly = errors.New("read-only mode changes nothing")
)

// The faults that callers branch on.
var (
	IsNotFound      = apierrors.IsNotFound
	IsForbidden     = apierrors.IsForbidden
	IsConflict      = apierrors.IsConflict
	IsAlreadyExists = apierrors.IsAlreadyExists
)

// explained is an error in words that say what to do next.
type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// refusal is a right that the user lacks.
type refusal struct {
	verb, where string
	kinds       []string
	cause       error
}

func (r *refusal) Unwrap() error { return r.cause }

func (r *refusal) Error() string {
	return fmt.Sprintf("forbidden: you may not %s %s %s", r.verb, words.List(r.kinds), r.where)
}

// Summary joins several errors in one clause. Refusals that differ only in the kind are said together.
func Summary(errs []error) string {
	var merged []error
	for _, err := range errs {
		next, refused := errors.AsType[*refusal](err)
		i := slices.IndexFunc(merged, func(earlier error) bool {
			r, ok := errors.AsType[*refusal](earlier)
			return ok && refused && r.verb == next.verb && r.where == next.where
		})
		if i < 0 {
			merged = append(merged, err)
		} else if r, ok := errors.AsType[*refusal](merged[i]); ok {
			merged[i] = &refusal{r.verb, r.where, slices.Concat(r.kinds, next.kinds), r.cause}
		}
	}
	texts := make([]string, len(merged))
	for i, err := range merged {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}

// explain words the failure of one request. Faults of the connection read the same whatever was asked, so that callers can say them once.
func (c *Client) explain(err error, verb string, ref Ref) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	say := func(format string, args ...any) error { return &explained{fmt.Sprintf(format, args...), err} }
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		c.renew()
		return say("the API server at %s has a certificate that the kubeconfig does not trust; fetch the kubeconfig again", c.Server())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return say("the API server at %s did not answer in time; check your network, or choose another --context", c.Server())
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		cause := failed.Err
		if exec := c.link.Load().config.ExecProvider; exec != nil && strings.Contains(cause.Error(), "getting credentials") {
			said := strings.TrimPrefix(cause.Error(), "getting credentials: ")
			if c.Plugin != nil {
				said = cmp.Or(c.Plugin.lastWords(), said)
			}
			return say("the kubeconfig's credential plugin %s failed: %s", exec.Command, said)
		}
		if op, ok := errors.AsType[*net.OpError](err); ok {
			cause = op.Err
		}
		return say("cannot reach the API server at %s (%s); check your network, or choose another --context",
			c.Server(), strings.TrimPrefix(cause.Error(), "connect: "))
	}
	switch {
	case apierrors.IsUnauthorized(err):
		c.renew()
		return say("the API server at %s refused the credentials of context %s; log in to the cluster again", c.Server(), c.Context)
	case IsForbidden(err) && strings.Contains(err.Error(), " cannot "): // admission refuses with 403 too, in its own words
		where := "across the cluster"
		if ref.Namespace != "" {
			where = "in namespace " + ref.Namespace
		}
		return &refusal{verb, where, []string{ref.Plural}, err}
	}
	return err
}
