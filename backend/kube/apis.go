package kube

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

var definitions = Resource{"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"}

// awaitAccess returns once a query can be watched, and meanwhile asks for nothing but watches.
// If its API is missing, that CRD is watched. A right, or a CRD that the user may not see, is tried once a minute.
func (c *Client) awaitAccess(ctx context.Context, q Query, missing bool) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	try := func(after time.Duration) {
		if pause(ctx, after) == nil && c.mayWatch(ctx, q) {
			found()
		}
	}
	for _ = pause(ctx, time.Second); ctx.Err() == nil; { // the first lists have the server to themselves
		if !missing {
			try(time.Minute)
			continue
		}
		request := c.selecting(Query{Resource: definitions, Fields: "metadata.name=" + q.Plural + "." + q.Group}).Param("watch", "true")
		err := watchJSON(ctx, request, func(watch.EventType, *struct{}) { try(firstRetry) }) // it is served a moment after it is established
		missing = !IsForbidden(err)
		try(lastRetry)
	}
}

// mayWatch tries, in each version, a watch that has nothing to send.
func (c *Client) mayWatch(ctx context.Context, q Query) bool {
	q.Fields = "metadata.name=kelpie"
	for _, q.Version = range append([]string{q.Version}, q.Older...) {
		if body, err := c.selecting(q).Param("watch", "true").Stream(ctx); err == nil {
			body.Close()
			return true
		} else if apierrors.IsUnauthorized(err) {
			return true // the list then says so, and takes up new credentials
		}
	}
	return false
}

// Allowed asks whether the user may do something. plural may end in /subresource.
func (c *Client) Allowed(ctx context.Context, verb, group, plural, namespace string) (bool, error) {
	reviews := Resource{"authorization.k8s.io", "v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews"}.Named("", "")
	resource, subresource, _ := strings.Cut(plural, "/")
	var reply struct{ Status struct{ Allowed bool } }
	question := Merge{"spec": Merge{"resourceAttributes": Merge{"verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace}}}
	err := c.exchange(ctx, c.request("POST", reviews).SetHeader("Content-Type", runtime.ContentTypeJSON), question, &reply, "create", reviews)
	return reply.Status.Allowed, err
}

// Version returns the API server's.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info struct{ GitVersion string }
	body, err := c.do(ctx, c.link.Load().rest.Get().AbsPath("/version"), "get", Ref{})
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info.GitVersion, err
}
