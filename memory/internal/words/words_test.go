package words

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"How do I fix the authentication error?": "fix authent error",
		"I want to make this very much better":   "make better",
		"hi":                                     "",
		"the a an":                               "",
		"Go, SQL and APIs":                       "go sql api",
		"C++ or C# or C":                         "c++ c# c",
		"max_retries parseHTTPHeader":            "maxretri max retri parsehttphead pars http header",
		"v1.2.3. Done":                           "1.2.3",
		"Café CAFE\u0301 Straße Łódź ＡＰＩ": "cafe cafe strass lodz api",
		"Ana's won’t l'hôtel":             "ana l hotel",
		"she bought, we went":             "buy go",
		"tell us about the US":            "tell us",
		"数据库的API":                         "数 据 数据 库 据库 库的 api",
		"ｶﾞｽ ガス":                          "ガス ガス",
		"서울에서":                            "서 서울 울에 에서",
	} {
		var terms []string
		for _, token := range Split(text) {
			if token.Kind != Stop {
				terms = append(terms, token.Term)
			}
		}
		assert.Equal(t, want, strings.Join(terms, " "), text)
	}
}

func TestCategories(t *testing.T) {
	assert.Contains(t, Categories(Split("puppies")[0].Term), Category(Split("animals")[0].Term))
	assert.Empty(t, Category("dog"))
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a_'b", "x\xff漢\xcc", "1.\u0301", "ﷺ²", "漢" + strings.Repeat("\u0301", 99), strings.Repeat("é漢Ω", 99), "aB_C'dE"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, token := range Split(text) {
			assert.NotEmpty(t, text[token.Start:token.End])
			assert.NotEmpty(t, token.Term)
			assert.LessOrEqual(t, len(token.Term), maxTerm)
			assert.True(t, utf8.ValidString(token.Term) && !strings.ContainsFunc(token.Term, unicode.IsControl), "%q", token.Term)
		}
	})
}
