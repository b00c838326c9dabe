package testfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/compiler/internal/testfile"
)

func TestCompare(t *testing.T) {
	const (
		golang = "func TestA(t *testing.T) {\n\tcases{\n\t\t{1, \"1st\"},\n\t\t{2, \"2nd\"},\n\t}.run(t)\n\tt.Errorf(\"x\")\n}\n"
		python = "class T:\n    def test_a(self):\n        assert f(1) == 1\n"
		script = "describe('x', () => {\n  it('adds up', () => {\n    expect(f()).toBe(1)\n  })\n})\n"
		rust   = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert!(f());\n    }\n}\n"
		csharp = "class T {\n    [Fact]\n    public void A()\n    {\n        Assert.True(F());\n    }\n}\n"
	)
	for _, c := range []struct{ text, old, new, want string }{
		{golang, "\tcases{", "\t// Why.\n\n\tcases{", ""},
		{golang, "\t}.run", "\t\t{3, \"3rd\"},\n\t}.run", "written TestA"},
		{golang, "\t\t{2, \"2nd\"},\n", "", "written TestA, weakened TestA"},
		{golang, "Errorf", "Logf", "written TestA, weakened TestA"},
		{golang, "\tcases{", "\tt.Skip()\n\tcases{", "skipped TestA"},
		{golang, "\tcases{", "\tif true {\n\t\treturn\n\t}\n\tcases{", "skipped TestA"},
		{golang, "(\"x\")\n", "(\"x\")\n\treturn\n", "written TestA"},
		{python, "        assert", "        return  # Later.\n        assert", "skipped test_a"},
		{script, "    expect", "    if (!process.env.ALL) return;\n    expect", "skipped adds up"},
		{script, "    expect", "    mock(() => { return 1 })\n    expect", "written adds up"},
		{golang, "TestA", "TestB", "renamed TestA"},
		{golang, "TestA", "testA", "removed TestA"},
		{golang, "func", "//go:build never\nfunc", "skipped "},
		{python, "    def", "    @pytest.mark.xfail\n    def", "skipped test_a"},
		{python, "def test_a", "def a", "removed test_a"},
		{script, "it(", "it.skip(", "skipped adds up"},
		{script, "describe(", "describe.skip(", "skipped "},
		{rust, "    fn a", "    #[ignore]\n    fn a", "skipped a"},
		{csharp, "Assert.True(F())", "F()", "written A, weakened A"},
	} {
		d := testfile.Compare([]testfile.File{{Path: "f", Before: c.text, After: strings.Replace(c.text, c.old, c.new, 1)}})
		var got []string
		for i, refs := range [][]testfile.Ref{d.Written, d.Renamed, d.Removed, d.Skipped, d.Weakened} {
			for _, ref := range refs {
				got = append(got, fmt.Sprint([]string{"written", "renamed", "removed", "skipped", "weakened"}[i], " ", ref.Name))
			}
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), c.new)
	}
	assert.Zero(t, testfile.Compare([]testfile.File{{Path: "a", Before: golang}, {Path: "b", After: golang}}), "a test may move")
}
