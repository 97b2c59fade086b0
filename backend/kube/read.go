package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

const (
	// The first page is small so that it can be drawn at once.
	firstPage, laterPages = 100, 500
	maxPages              = 1000
	pageTimeout           = time.Minute

	acceptProtobuf = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
)

// The server has checked names and UTF-8 already, and checking again is slow.
var decoding = jsondoc.Lenient

// builtIn reports whether T is one of Kubernetes' own types, which travel as protobuf: three times quicker than JSON.
func builtIn[T any]() bool {
	_, ok := any(new(T)).(runtime.Object)
	return ok
}

// JSON returns one object as the server writes it.
func (c *Client) JSON(ctx context.Context, ref Ref) ([]byte, error) {
	return c.do(ctx, c.request("GET", ref), "get", ref)
}

func (c *Client) do(ctx context.Context, request *rest.Request, verb string, ref Ref) ([]byte, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, _ := result.Raw()
	return body, c.explain(result.Error(), verb, ref)
}

// Get returns one object.
func Get[T any](ctx context.Context, c *Client, ref Ref) (*T, error) {
	body, err := c.JSON(ctx, ref)
	if err != nil {
		return nil, err
	}
	object := new(T)
	if err := json.Unmarshal(body, object, decoding); err != nil {
		return nil, fmt.Errorf("read %s: %w", ref, err)
	}
	return object, nil
}

// List returns every object that q selects, or ErrNotServed.
func List[T any](ctx context.Context, c *Client, q Query) ([]*T, error) {
	var all []*T
	_, err := list(ctx, c, &q, laterPages, nil, func(page []*T) { all = append(all, page...) })
	return all, err
}

// Turn waits until a page of a list may be read. The function that it returns is called once it has been.
type Turn func(first bool) (done func())

// list hands over each page as it arrives, and returns the version to watch from.
// It leaves in q the API version that answered.
func list[T any](ctx context.Context, c *Client, q *Query, limit int, turn Turn, each func([]*T)) (string, error) {
	var handing sync.WaitGroup // one page is handed over while the server works on the next
	defer handing.Wait()
	token := ""
	for range maxPages {
		done := func() {}
		if turn != nil {
			done = turn(token == "")
		}
		request := c.selecting(*q).Param("limit", strconv.Itoa(limit))
		if token != "" {
			request.Param("continue", token)
		} else if q.cached {
			// Version 0 says the same, but the server then sends all pages as one.
			request.Param("resourceVersion", "1").Param("resourceVersionMatch", "NotOlderThan")
		}
		page, err := readPage[T](ctx, request)
		done()
		if err != nil && token == "" && c.notServed(ctx, q.Resource, err) {
			if len(q.Older) == 0 {
				return "", ErrNotServed
			}
			q.Version, q.Older = q.Older[0], q.Older[1:]
			continue
		}
		if err != nil {
			return "", c.explain(err, "list", q.Named(q.Namespace, ""))
		}
		handing.Wait()
		handing.Go(func() { each(page.Items) })
		if token, limit = page.Metadata.Continue, laterPages; token == "" {
			return page.Metadata.ResourceVersion, nil
		}
	}
	return "", fmt.Errorf("the list of %s is longer than the limit of %d pages", q.Plural, maxPages)
}

func (c *Client) selecting(q Query) *rest.Request {
	request := c.request("GET", q.Named(q.Namespace, ""))
	if q.Labels != "" {
		request.Param("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		request.Param("fieldSelector", q.Fields)
	}
	return request
}

type page[T any] struct {
	Metadata struct {
		Continue        string `json:"continue"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Items []*T `json:"items"`
}

func readPage[T any](ctx context.Context, request *rest.Request) (p page[T], err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if !builtIn[T]() {
		body, err := request.SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
		if err != nil {
			return p, err
		}
		defer body.Close()
		err = json.UnmarshalRead(body, &p, decoding)
		return p, err
	}
	objects, err := request.SetHeader("Accept", acceptProtobuf).Do(ctx).Get()
	if err != nil {
		return p, err
	}
	position, err := meta.ListAccessor(objects)
	if err != nil {
		return p, err
	}
	p.Metadata.Continue, p.Metadata.ResourceVersion = position.GetContinue(), position.GetResourceVersion()
	err = meta.EachListItem(objects, func(object runtime.Object) error {
		item, ok := any(object).(*T)
		if !ok {
			return fmt.Errorf("the server sent a %T", object)
		}
		p.Items = append(p.Items, item)
		return nil
	})
	return p, err
}

// notServed reports whether a list failed because the API does not exist. The server checks rights
// first, so a user with few of them gets 403 for that too; discovery, which all may read, tells them apart.
func (c *Client) notServed(ctx context.Context, r Resource, err error) bool {
	if !IsForbidden(err) {
		return IsNotFound(err)
	}
	body, err := c.do(ctx, c.link.Load().rest.Get().AbsPath(r.root()), "get", Ref{})
	var served struct {
		Resources []struct {
			Name string `json:"name"`
		} `json:"resources"`
	}
	if err != nil || json.Unmarshal(body, &served) != nil {
		return IsNotFound(err)
	}
	for _, resource := range served.Resources {
		if resource.Name == r.Plural {
			return false
		}
	}
	return true
}

// Served returns q's resource in the version that the cluster serves, or ErrNotServed.
func (c *Client) Served(ctx context.Context, q Query) (Resource, error) {
	q.Fields, q.cached = "metadata.name=kelpie", true // any name will do: the objects are not wanted
	_, err := list(ctx, c, &q, 1, nil, func([]*struct{}) {})
	return q.Resource, err
}

// Optional turns ErrNotServed into an empty list.
func Optional[T any](items []*T, err error) ([]*T, error) {
	if errors.Is(err, ErrNotServed) {
		return nil, nil
	}
	return items, err
}

// LogOptions choose the lines of a container's log.
type LogOptions struct {
	Container        string
	Previous, Follow bool
	Timestamps       bool          // before each line, in RFC 3339
	Tail             int           // how many past lines; negative for all
	Within           time.Duration // by the node's clock; 0 for any time
}

// Logs opens the log of one container.
func (c *Client) Logs(ctx context.Context, namespace, pod string, o LogOptions) (io.ReadCloser, error) {
	ref := Pods.Named(namespace, pod)
	request := c.request("GET", ref)
	if o.Within > 0 {
		request.Param("sinceSeconds", strconv.Itoa(int(o.Within.Seconds())+1))
	}
	if o.Tail >= 0 {
		request.Param("tailLines", strconv.Itoa(o.Tail))
	}
	stream, err := request.SubResource("log").Param("container", o.Container).
		Param("timestamps", strconv.FormatBool(o.Timestamps)).Param("previous", strconv.FormatBool(o.Previous)).Param("follow", strconv.FormatBool(o.Follow)).Stream(ctx)
	return stream, c.explain(err, "read the logs of", ref)
}
