package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Writer changes objects, or asks the server whether it would.
type Writer struct {
	client *Client
	dryRun bool
}

// Write returns a Writer whose changes are real.
func (c *Client) Write() Writer { return Writer{client: c} }

// DryRun returns a Writer whose changes pass rights and admission, and are then dropped.
func (c *Client) DryRun() Writer { return Writer{client: c, dryRun: true} }

// IsDryRun reports whether the changes are dropped.
func (w Writer) IsDryRun() bool { return w.dryRun }

// Create makes an object and returns its metadata.
func (w Writer) Create(ctx context.Context, r Resource, namespace string, object any) (*Meta, error) {
	ref := r.Named(namespace, "")
	return w.send(ctx, w.client.request("POST", ref), runtime.ContentTypeJSON, object, "create", ref)
}

// Merge is a JSON merge patch, in which nil removes a member. A uid or resourceVersion in its metadata is a precondition.
type Merge map[string]any

// Patch applies a merge patch.
func (w Writer) Patch(ctx context.Context, ref Ref, patch Merge) (*Meta, error) {
	return w.send(ctx, w.client.request("PATCH", ref), string(types.MergePatchType), patch, "patch", ref)
}

// Set replaces whole values, each named by a JSON Pointer. It needs only the right to patch.
func (w Writer) Set(ctx context.Context, ref Ref, values map[string]any) (*Meta, error) {
	var operations []Merge
	for path, value := range values {
		operations = append(operations, Merge{"op": "add", "path": path, "value": value})
	}
	return w.send(ctx, w.client.request("PATCH", ref), string(types.JSONPatchType), operations, "patch", ref)
}

// Delete removes an object, if it still has the given resourceVersion or that is empty. One that is already gone is no error.
func (w Writer) Delete(ctx context.Context, ref Ref, resourceVersion string) error {
	var options metav1.DeleteOptions
	if resourceVersion != "" {
		options.Preconditions = &metav1.Preconditions{ResourceVersion: &resourceVersion}
	}
	if w.dryRun {
		options.DryRun = []string{metav1.DryRunAll} // with a body, the server ignores the query
	}
	if _, err := w.send(ctx, w.client.request("DELETE", ref), runtime.ContentTypeJSON, options, "delete", ref); !IsNotFound(err) {
		return err
	}
	return nil
}

func (w Writer) send(ctx context.Context, request *rest.Request, contentType string, object any, verb string, ref Ref) (*Meta, error) {
	if w.dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	} else if w.client.Options.ReadOnly {
		return nil, ErrReadOnly
	}
	var reply struct {
		Meta `json:"metadata"`
	}
	return &reply.Meta, w.client.exchange(ctx, request.SetHeader("Content-Type", contentType), object, &reply, verb, ref)
}

func (c *Client) exchange(ctx context.Context, request *rest.Request, object, reply any, verb string, ref Ref) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	if body, err = c.do(ctx, request.Body(body), verb, ref); err != nil {
		return err
	}
	return json.Unmarshal(body, reply)
}

// User returns the name that the API server knows the user by.
func (c *Client) User(ctx context.Context) (string, error) {
	reviews := Resource{"authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews"}.Named("", "")
	var reply struct {
		Status struct {
			UserInfo struct {
				Username string `json:"username"`
			} `json:"userInfo"`
		} `json:"status"`
	}
	request := c.request("POST", reviews).SetHeader("Content-Type", runtime.ContentTypeJSON)
	err := c.exchange(ctx, request, struct{}{}, &reply, "create", reviews)
	return reply.Status.UserInfo.Username, err
}
