package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const firstRetry, lastRetry = 250 * time.Millisecond, 5 * time.Second

// Change is one object's value before and after. Old is nil for a new object, and New for a deleted one.
type Change[V any] struct{ Old, New *V }

// Mirror keeps a small value V for each object that Query selects.
// Unlike client-go's Reflector it hands over each page as it arrives, and tells of every failure.
type Mirror[T any, P Object[T], V any] struct {
	Client *Client
	Query  Query
	Reduce func(Resource, P) *V // nil leaves the object out
	Apply  func([]Change[V])
	Turn   Turn        // may be nil
	Status func(error) // nil once the values are current, and whenever they become so again

	values map[[2]string]*V
}

// Load lists the objects once.
func (m *Mirror[T, P, V]) Load(ctx context.Context) {
	_, _, err := m.list(ctx, laterPages, false)
	m.Status(err)
}

// Follow lists the objects and then keeps up with them, through any failure, until ctx ends.
func (m *Mirror[T, P, V]) Follow(ctx context.Context) {
	for delay := firstRetry; ctx.Err() == nil; {
		q, version, err := m.list(ctx, firstPage, m.values == nil) // a later list must not go back in time
		if err == nil {
			m.Status(nil)
		}
		for err == nil {
			started := time.Now()
			if err = m.watch(ctx, q, &version); time.Since(started) > lastRetry {
				delay = firstRetry
			} else if err == nil {
				err = pause(ctx, firstRetry) // a proxy that ends every watch at once must not cause a spin
			}
		}
		switch {
		case ctx.Err() != nil:
			return
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), IsNotFound(err): // routine: list again
		default:
			m.Status(err)
		}
		if IsForbidden(err) || errors.Is(err, ErrNotServed) {
			m.Client.awaitAccess(ctx, m.Query, !IsForbidden(err))
		} else {
			_ = pause(ctx, delay) // the loop checks ctx
		}
		delay = min(2*delay, lastRetry)
	}
}

// FollowAll hands over all the values of a query, in no order, whenever one changes, until ctx ends. With an error they are as last seen.
func FollowAll[T any, P Object[T], V any](ctx context.Context, c *Client, q Query, reduce func(Resource, P) *V, each func([]*V, error)) {
	values, listed := map[*V]bool{}, false
	report := func(err error) {
		listed = err == nil
		each(slices.Collect(maps.Keys(values)), err)
	}
	(&Mirror[T, P, V]{Client: c, Query: q, Reduce: reduce, Status: report, Apply: func(changes []Change[V]) {
		for _, change := range changes {
			delete(values, change.Old)
			values[change.New] = true
		}
		if delete(values, nil); listed && slices.ContainsFunc(changes, func(c Change[V]) bool { return c != Change[V]{} }) {
			report(nil)
		}
	}}).Follow(ctx)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Mirror[T, P, V]) list(ctx context.Context, limit int, cached bool) (Query, string, error) {
	q, unseen := m.Query, m.values
	q.cached, m.values = cached, make(map[[2]string]*V, len(unseen))
	version, err := list(ctx, m.Client, &q, limit, m.Turn, func(page []*T) {
		changes := make([]Change[V], 0, len(page))
		for _, object := range page {
			key := keyOf(P(object))
			changes = append(changes, Change[V]{unseen[key], m.keep(q.Resource, object)})
			delete(unseen, key)
		}
		m.Apply(changes)
	})
	var gone []Change[V]
	for key, value := range unseen {
		if err == nil || errors.Is(err, ErrNotServed) {
			gone = append(gone, Change[V]{Old: value})
		} else {
			m.values[key] = value // a list that failed says nothing about what it did not reach
		}
	}
	m.Apply(gone)
	return q, version, err
}

func keyOf[T any, P Object[T]](object P) [2]string {
	return [2]string{object.GetNamespace(), object.GetName()}
}

func (m *Mirror[T, P, V]) keep(r Resource, object P) *V {
	value := m.Reduce(r, object)
	m.values[keyOf(object)] = value
	return value
}

// watch applies events until the server ends the watch, and keeps version at the last one.
func (m *Mirror[T, P, V]) watch(ctx context.Context, q Query, version *string) error {
	request := m.Client.selecting(q).Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", *version)
	events := watchJSON[T]
	if builtIn[T]() {
		events = watchProtobuf[T]
	}
	err := events(ctx, request, func(event watch.EventType, item *T) {
		object := P(item)
		*version = object.GetResourceVersion()
		switch old := m.values[keyOf(object)]; event {
		case watch.Added, watch.Modified:
			m.Apply([]Change[V]{{old, m.keep(q.Resource, object)}})
		case watch.Deleted:
			delete(m.values, keyOf(object))
			m.Apply([]Change[V]{{Old: old}})
		default:
		}
	})
	return m.Client.explain(err, "watch", q.Named(q.Namespace, ""))
}

func watchProtobuf[T any](ctx context.Context, request *rest.Request, each func(watch.EventType, *T)) error {
	watcher, err := request.SetHeader("Accept", acceptProtobuf).Watch(ctx)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := any(event.Object).(*T)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		each(event.Type, object)
	}
	return ctx.Err()
}

func watchJSON[T any](ctx context.Context, request *rest.Request, each func(watch.EventType, *T)) error {
	body, err := request.SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := jsontext.NewDecoder(body, decoding); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		if err := json.UnmarshalDecode(decoder, &event); errors.Is(err, io.EOF) {
			return ctx.Err()
		} else if err != nil {
			return fmt.Errorf("the watch was cut: %w", err)
		}
		if event.Type == watch.Error {
			var status metav1.Status
			if err := json.Unmarshal(event.Object, &status, decoding); err != nil {
				return err
			}
			return &apierrors.StatusError{ErrStatus: status}
		}
		object := new(T)
		if err := json.Unmarshal(event.Object, object, decoding); err != nil {
			return err
		}
		each(event.Type, object)
	}
}
