// Package resources serves longhaul's MCP resources: read-only views of the default project.
package resources

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"example.com/longhaul/internal/check"
	"example.com/longhaul/internal/harness"
)

const (
	scheme       = "longhaul://"
	jsonType     = "application/json"
	markdownType = "text/markdown"
)

// A reader returns a resource's content. Args are the values of its template's variables.
type reader func(ctx context.Context, p *harness.Project, args []string) ([]byte, error)

// Add gives s the resources of the project that find returns.
func Add(s *server.MCPServer, find func() (*harness.Project, error)) {
	s.AddResource(mcp.NewResource(scheme+"guide/checks", "Check language", mcp.WithMIMEType(markdownType),
		mcp.WithResourceDescription("Every command of the check language, with examples")),
		func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return contents(req.Params.URI, markdownType, []byte(check.Guide)), nil
		})
	for _, r := range []struct {
		path, name, description, mime string
		read                          reader
	}{
		{"status", "Status", "The state, pass counts by grade, and what waits for the owner", jsonType, status},
		{"features", "Features", "Every feature's id, title and state. Long for a large project", jsonType, features},
		{"progress", "Progress", "The newest handoff notes", markdownType, notes},
		{"features/{id}", "Feature", "One feature in full, with its saved check", jsonType, feature},
		{"runs/{run}/{file}", "Run file", "A run's log.txt or one of its pictures; the run is the folder in a reply's log path", "text/plain", runFile},
	} {
		fixed, _, templated := strings.Cut(scheme+r.path, "{")
		handle := func(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			args, err := arguments(strings.TrimPrefix(req.Params.URI, fixed))
			if err != nil {
				return nil, err
			}
			p, err := find()
			if err != nil {
				return nil, err
			}
			data, err := r.read(ctx, p, args)
			return contents(req.Params.URI, r.mime, data), err
		}
		if templated {
			s.AddResourceTemplate(mcp.NewResourceTemplate(scheme+r.path, r.name, mcp.WithTemplateDescription(r.description)), handle)
		} else {
			s.AddResource(mcp.NewResource(fixed, r.name, mcp.WithResourceDescription(r.description), mcp.WithMIMEType(r.mime)), handle)
		}
	}
}

func arguments(path string) (args []string, err error) {
	for part := range strings.SplitSeq(path, "/") {
		if part, err = url.PathUnescape(part); err != nil {
			return nil, err
		}
		args = append(args, part)
	}
	return args, nil
}

func contents(uri, mime string, data []byte) []mcp.ResourceContents {
	if strings.HasPrefix(uri, scheme+"runs/") && strings.HasSuffix(uri, ".jpg") {
		return []mcp.ResourceContents{mcp.BlobResourceContents{URI: uri, MIMEType: "image/jpeg", Blob: base64.StdEncoding.EncodeToString(data)}}
	}
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: mime, Text: string(data)}}
}

func status(ctx context.Context, p *harness.Project, _ []string) ([]byte, error) {
	st, err := p.Status(ctx)
	return harness.JSON(st), err
}

func features(ctx context.Context, p *harness.Project, _ []string) ([]byte, error) {
	all, err := p.Features(ctx)
	return harness.JSON(all), err
}

func feature(ctx context.Context, p *harness.Project, args []string) ([]byte, error) {
	reply, err := p.List(ctx, harness.ListRequest{ID: args[0]})
	if err == nil && reply.Feature == nil {
		err = fmt.Errorf("name a feature, as in %sfeatures/1", scheme)
	}
	return harness.JSON(reply.Feature), err
}

func notes(ctx context.Context, p *harness.Project, _ []string) ([]byte, error) {
	entries, err := p.Notes(ctx, 16<<10)
	return []byte(strings.Join(entries, "\n\n")), err
}

func runFile(ctx context.Context, p *harness.Project, args []string) ([]byte, error) {
	return p.RunFile(ctx, args[0], args[len(args)-1])
}
