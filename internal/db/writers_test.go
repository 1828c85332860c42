package db_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

// write finds the table that a statement changes. The match is empty if the table's name is not in the same string.
var write = regexp.MustCompile(`(?i)\b(?:insert\s+into|delete\s+from|merge\s+into|(?-i:TRUNCATE(?:\s+TABLE)?))\s+(?:only\s+)?([\w."]*)` +
	`|\bupdate\s+(?:only\s+)?([\w."]+)(?:\s+as)?(?:\s+\w+)?\s+set\b|(?-i:^\s*UPDATE\s+$)`)

// usage is what a source tree does with the database.
type usage struct {
	// writers lists the packages that write each table.
	writers map[string][]string
	// ownLocks lists the files that take an advisory lock by a name of their own.
	ownLocks []string
}

func scan(t *testing.T, tree fs.FS) usage {
	u := usage{writers: map[string][]string{}}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir() && !strings.HasSuffix(name, ".go"):
			return nil
		case name == "test", name == "internal/testkit", name == "bin", entry.Name() == "node_modules", entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir(), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, 0)
		if err == nil {
			u.add(name, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func (u *usage) add(name string, file *ast.File) {
	for node := range ast.Preorder(file) {
		sql := literal(node)
		var tables []string
		for _, match := range write.FindAllStringSubmatch(sql, -1) {
			tables = append(tables, strings.Trim(match[1]+match[2], `"`))
		}
		ownLock := strings.Contains(sql, "pg_advisory") || strings.Contains(sql, "pg_try_advisory")
		if call, ok := node.(*ast.CallExpr); ok {
			switch method, _ := call.Fun.(*ast.SelectorExpr); {
			case method == nil:
			case method.Sel.Name == "CopyFrom":
				tables = append(tables, firstLiteral(call.Args[1]))
			case slices.Contains([]string{"Lock", "Locked", "TryLock", "QueueLock"}, method.Sel.Name):
				ownLock = slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return literal(arg) != "" })
			}
		}
		if ownLock && path.Dir(name) != "internal/db/postgres" {
			u.ownLocks = append(u.ownLocks, name)
		}
		for _, table := range tables {
			if !slices.Contains(u.writers[table], path.Dir(name)) {
				u.writers[table] = append(u.writers[table], path.Dir(name))
			}
		}
	}
}

func literal(node ast.Node) (text string) {
	if l, ok := node.(*ast.BasicLit); ok && l.Kind == token.STRING {
		text, _ = strconv.Unquote(l.Value)
	}
	return text
}

func firstLiteral(root ast.Node) string {
	for node := range ast.Preorder(root) {
		if text := literal(node); text != "" {
			return text
		}
	}
	return ""
}

// faulty lists the tables that have several writers, that belong to River, or whose name cannot be told.
func (u usage) faulty() (tables []string) {
	for _, table := range slices.Sorted(maps.Keys(u.writers)) {
		if len(u.writers[table]) > 1 || strings.Contains(table, "river_") || table == "" {
			tables = append(tables, table)
		}
	}
	return tables
}

func TestEachTableHasOneWriterAndEachLockOneName(t *testing.T) {
	u := scan(t, os.DirFS("../.."))
	if got := u.writers["capabilities"]; !slices.Contains(got, "internal/catalog") {
		t.Fatalf("the scan did not find the catalog among the writers of capabilities: %v", got)
	}
	for _, table := range u.faulty() {
		t.Errorf("table %q is written by %v: name the table in the statement, and call its one writer or River's API", table, u.writers[table])
	}
	for _, file := range u.ownLocks {
		t.Errorf("%s names an advisory lock: add it to internal/db/postgres/locks.go", file)
	}
}

func TestTheScanFindsEachKindOfFault(t *testing.T) {
	file := func(body string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("package p\nfunc f() {" + body + "}")}
	}
	for _, tt := range []struct {
		second string
		faulty []string
		locks  int
	}{
		{second: `q("SELECT a FROM t FOR UPDATE SKIP LOCKED"); q("INSERT INTO u (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2")`},
		{second: `q("WITH x AS (UPDATE t AS y SET a = 1) SELECT 1")`, faulty: []string{"t"}},
		{second: `q("delete\n from t")`, faulty: []string{"t"}},
		{second: `tx.CopyFrom(ctx, pgx.Identifier{"t"}, nil, nil)`, faulty: []string{"t"}},
		{second: `q("UPDATE river_job SET a = 1")`, faulty: []string{"river_job"}},
		{second: `q("DELETE FROM " + table)`, faulty: []string{""}},
		{second: `postgres.Lock(ctx, tx, "mine"); q("SELECT pg_advisory_lock(1)")`, locks: 2},
	} {
		first := file(`q("INSERT INTO t (a) VALUES (1)")`)
		u := scan(t, fstest.MapFS{"a/a.go": first, "b/b.go": file(tt.second), "b/b_test.go": first, "test/c.go": first})
		if !slices.Equal(u.faulty(), tt.faulty) || len(u.ownLocks) != tt.locks {
			t.Errorf("%s: found %q and %d locks, want %q and %d", tt.second, u.faulty(), len(u.ownLocks), tt.faulty, tt.locks)
		}
	}
}
