package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const reportURI = "docs://reports/"

var reports = map[string]string{
	"tides":   "# Tides\n\nThe spring tide peaked at **4.1 m** at the northern gauge.",
	"timber":  "# Timber\n\nDeliveries were two days late in the last quarter.",
	"harbour": "# Harbour\n\nThe east quay reopens when the dredging ends.",
}

func textResult(format string, args ...any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

// Documents has one of everything: resources, a template, a prompt, completions, progress, logs, a question, an image,
// a link, and a list that changes.
func Documents() http.Handler {
	names := slices.Sorted(maps.Keys(reports))
	server := mcp.NewServer(&mcp.Implementation{Name: "documents", Version: "1.4.0"}, &mcp.ServerOptions{
		Instructions: "Search first, and then read the reports that the search links to.",
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			values := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, r.Params.Argument.Value) })
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values}}, nil
		},
	})
	server.AddResource(&mcp.Resource{URI: "docs://index", Name: "index", MIMEType: "text/plain", Description: "The names of all reports."},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: strings.Join(names, "\n")}}}, nil
		})
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: reportURI + "{name}", Name: "report", MIMEType: "text/markdown", Description: "One report."}, readReport)
	server.AddPrompt(&mcp.Prompt{Name: "summarise", Description: "Asks a model to sum up a report.", Arguments: []*mcp.PromptArgument{
		{Name: "report", Description: "The report's name.", Required: true},
	}}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Sum up " + reportURI + r.Params.Arguments["report"] + " in one sentence."}}}}, nil
	})

	mcp.AddTool(server, &mcp.Tool{Name: "search_documents", Description: "Finds the reports that mention a word.", Annotations: readOnly}, searchReports)
	mcp.AddTool(server, &mcp.Tool{Name: "chart", Description: "Draws the day's tide as a picture.", Annotations: readOnly}, chart)
	mcp.AddTool(server, &mcp.Tool{Name: "shred", Description: "Destroys a report, once you have said why."}, shred)
	mcp.AddTool(server, &mcp.Tool{Name: "reindex", Description: "Builds the search index again, shelf by shelf.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}},
		func(ctx context.Context, r *mcp.CallToolRequest, in shelves) (*mcp.CallToolResult, any, error) {
			result, err := reindex(ctx, r, in)
			if err == nil {
				add(server, "index_size", "How many words the index holds.", readOnly, func(struct{}) (found, error) { return found{[]string{"4096"}}, nil })
			}
			return result, nil, err
		})
	return Serve(server, false)
}

func readReport(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	text, ok := reports[strings.TrimPrefix(r.Params.URI, reportURI)]
	if !ok {
		return nil, mcp.ResourceNotFoundError(r.Params.URI)
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: text}}}, nil
}

func searchReports(_ context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, any, error) {
	var links []mcp.Content
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		if strings.Contains(strings.ToLower(reports[name]), strings.ToLower(q.Query)) {
			links = append(links, &mcp.ResourceLink{URI: reportURI + name, Name: name, MIMEType: "text/markdown"})
		}
	}
	result := textResult("Found %d.", len(links))
	result.Content = append(result.Content, links...)
	return result, nil, nil
}

func chart(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	picture := image.NewGray(image.Rect(0, 0, 48, 24))
	for x := range 48 {
		picture.SetGray(x, max(x%24-12, 12-x%24)+6, color.Gray{Y: 255})
	}
	var encoded bytes.Buffer
	err := png.Encode(&encoded, picture)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: encoded.Bytes(), MIMEType: "image/png"}}}, nil, err
}

type report struct {
	Report string `json:"report" jsonschema:"The report's name."`
}

// shred only says that it has, so that the demo keeps its reports.
func shred(ctx context.Context, r *mcp.CallToolRequest, in report) (*mcp.CallToolResult, any, error) {
	if reports[in.Report] == "" {
		return nil, nil, errors.New("there is no report named " + in.Report)
	}
	answer, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Why should " + in.Report + " be destroyed?", RequestedSchema: json.RawMessage(`{"type":"object","required":["reason"],"properties":{
		"reason":{"type":"string","description":"It goes in the audit log."},"keepDays":{"type":"integer","default":30,"description":"How long a copy is kept."}}}`)})
	if err != nil {
		return nil, nil, err
	} else if answer.Action != "accept" {
		return textResult("Kept %s: the answer was %s.", in.Report, answer.Action), nil, nil
	}
	return textResult("Shredded %s (%v); a copy is kept for %v days.", in.Report, answer.Content["reason"], answer.Content["keepDays"]), nil, nil
}

type shelves struct {
	Shelves int `json:"shelves,omitempty" jsonschema:"How many shelves; each takes a quarter of a second. 12 by default."`
}

func reindex(ctx context.Context, r *mcp.CallToolRequest, in shelves) (*mcp.CallToolResult, error) {
	if in.Shelves == 0 {
		in.Shelves = 12
	}
	for shelf := 1; shelf <= in.Shelves; shelf++ {
		// Nobody may be listening for either.
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: float64(shelf), Total: float64(in.Shelves), Message: fmt.Sprint("shelf ", shelf)})
		if shelf%3 == 2 {
			_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Logger: "indexer", Data: fmt.Sprintf("shelf %d has a scan with no text", shelf)}) //nolint:staticcheck // most servers still log
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return textResult("Indexed %d shelves.", in.Shelves), nil
}
