package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/tools"
)

// workflowScripts returns the `run` steps of the workflow that the manual gives to sellers.
func workflowScripts(t *testing.T) (scripts []string) {
	_, block, _ := strings.Cut(string(must(os.ReadFile(tools.Path("docs/teppi-check.md")))), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	var workflow struct {
		Jobs struct {
			Check struct{ Steps []struct{ Run string } }
		}
	}
	_ = must(0, yaml.Unmarshal([]byte(block), &workflow))
	for _, step := range workflow.Jobs.Check.Steps {
		if step.Run != "" {
			scripts = append(scripts, step.Run)
		}
	}
	if len(scripts) == 0 {
		t.Fatal("the manual's workflow runs nothing")
	}
	return scripts
}

func testWorkflow(t *testing.T, dist string) {
	standIn := unusedLoopback()
	var origin string
	official.Serve(t, official.Node(t, "rehearsal.mjs", "http://"+standIn), &origin)

	repository := t.TempDir()
	_ = must(0, os.CopyFS(filepath.Join(repository, "vendor"), os.DirFS(dist)))
	for name, content := range map[string]string{
		"package.json":      `{"name":"seller"}`,
		"package-lock.json": `{"name":"seller","lockfileVersion":3,"packages":{"":{"name":"seller"}}}`,
		"server.js":         "// The seller already runs, on a port that was free.",
	} {
		_ = must(0, os.WriteFile(filepath.Join(repository, name), []byte(content), 0o600))
	}

	scripts := workflowScripts(t)
	ports := strings.NewReplacer("http://127.0.0.1:3000", origin, "127.0.0.1:4020", standIn)
	project(repository).expect(t, 0, "1 passed", "bash", "-ec", ports.Replace(strings.Join(scripts, "\n")))
	againstThief := strings.Replace(scripts[len(scripts)-1], "/openapi.json", "/v2/thief", 1)
	project(repository).expect(t, 1, "would have been charged", "bash", "-ec", ports.Replace(againstThief))
}
