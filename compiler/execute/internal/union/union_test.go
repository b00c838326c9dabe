package union

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMerge(t *testing.T) {
	for _, c := range []struct{ file, before, base, ours, theirs, want string }{
		{"go.sum", "", "", "b v1 h1:x\n", "a v1 h1:y\nb v1 h1:x\n", "a v1 h1:y\nb v1 h1:x\n"},
		{"go.sum", "", "", "a v1 h1:x\n", "a v1 h1:y\n", ""},
		{"web/.gitignore", "", "", "a\r\n", "b\r\n", "a\r\nb\r\n"},
		{".gitignore", "", "", "*.log\n", "!keep.log\n", ""},
		{".gitignore", "", "old\n", "a\n", "b\n", ""},
		{"CHANGELOG.md", "", "", "# Log\n- a\n  more\n", "# Log\n- b\n  more\n", "# Log\n- a\n  more\n- b\n  more\n"},
		{"history.go", "", "", "a()\n", "b()\n", ""},
		{"x.go", "import (\n\t\"fmt\" // (why)\n", "", "\t\"os\"\n", "\t_ \"io\"\n", "\t_ \"io\"\n\t\"os\"\n"},
		{"x.go", "import (\n\t\"fmt\"\n)\nfunc f() string {\n", "", "\treturn \"a\"\n", "\treturn \"b\"\n", ""},
		{"x.py", "", "", "import os\n", "from a import b\n", "import os\nfrom a import b\n"},
		{"x.py", "", "", "import os\n", "x = 1\n", ""},
		{"x.tsx", "", "", "import { a } from './a';\n", "import 'b'\n", "import { a } from './a';\nimport 'b'\n"},
	} {
		got, ok := Merge(c.file, c.before, c.base, c.ours, c.theirs)
		if assert.Equal(t, c.want != "", ok, "%q", c) && ok {
			assert.Equal(t, c.want, got)
		}
	}
}
