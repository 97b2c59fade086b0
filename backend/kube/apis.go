package kube

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

var apiServices = Resource{"apiregistration.k8s.io", "v1", "APIService", "apiservices"}

// apiWatch wakes the mirrors whose API is missing when the cluster gets a new one. It runs while one of them waits.
type apiWatch struct {
	mu      sync.Mutex
	waiters int
	stop    context.CancelFunc
	added   chan struct{} // closed when one has come
}

// awaitAPI returns after that long, or sooner if an API has been added, and reports which.
func (c *Client) awaitAPI(ctx context.Context, d time.Duration) (added bool) {
	if pause(ctx, time.Second) != nil { // the first lists have the server to themselves
		return false
	}
	w := &c.apis
	w.mu.Lock()
	if w.waiters++; w.waiters == 1 {
		w.start(c)
	}
	signal := w.added
	w.mu.Unlock()
	select {
	case <-signal:
		added = true
	case <-time.After(d):
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiters--; w.waiters == 0 {
		w.stop()
	}
	return added
}

func (w *apiWatch) start(c *Client) {
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	w.added = make(chan struct{})
	type service struct {
		Meta `json:"metadata"`
	}
	mirror := &Mirror[service, *service, Meta]{Client: c, Query: apiServices.In(""), Reduce: func(_ Resource, s *service) *Meta { return &s.Meta }, Status: func(error) {}}
	mirror.Apply = func(changes []Change[Meta]) {
		for _, change := range changes {
			// One that came just before this watch began is new too.
			if change.Old == nil && change.New != nil && time.Since(change.New.Created) < 5*time.Second {
				w.mu.Lock()
				close(w.added)
				w.added = make(chan struct{})
				w.mu.Unlock()
			}
		}
	}
	go mirror.Follow(ctx)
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
