package rehearse

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
)

func TestAListedRouteIsCalledAtTheSellerUnderTest(t *testing.T) {
	for _, tt := range []struct{ route, site, want string }{
		{route: "https://shop.example/a?b=c", site: "http://127.0.0.1:3000/openapi.json", want: "http://127.0.0.1:3000/a?b=c"},
		{route: "http://b.localhost:3001/a", site: "http://127.0.0.1:3000/list", want: "http://b.localhost:3001/a"},
		{route: "http://127.0.0.1:3001/a", site: "https://shop.example/list", want: "https://shop.example/a"},
	} {
		if got := underTest(capability.Address{URL: tt.route}, capability.Address{URL: tt.site}); got.URL != tt.want {
			t.Errorf("%s, listed by %s, is called at %s, want %s", tt.route, tt.site, got.URL, tt.want)
		}
	}
}

func TestAFileMustListThisMachine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "routes.txt")
	if err := os.WriteFile(path, []byte("https://shop.example/a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := (Options{Target: path}).plan(); err == nil || !strings.Contains(err.Error(), "not on this machine") {
		t.Errorf("got %v", err)
	}
}

func TestItImportsNoDatabaseAndNoSandbox(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"teppi/internal/db", "teppi/internal/sandbox", "jackc/pgx", "riverqueue"} {
		if strings.Contains(string(imports), heavy) {
			t.Errorf("it imports %s", heavy)
		}
	}
}
