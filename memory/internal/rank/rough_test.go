package rank

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/memory/internal/words"
)

var (
	clause = regexp.MustCompile(`[^.!?\[]+[.!?]*|\[[^\]]*\]`)
	slang  = strings.NewReplacer(" you ", " u ", " your ", " ur ", " are ", " r ", " because ", " cuz ", " going to ", " gonna ", " want to ", " wanna ",
		" really ", " rly ", " people ", " ppl ", " with ", " w ", " about ", " abt ", " tomorrow", " tmrw", "'", "")
	fillers = []string{"haha", "lol", "yeah", "ok", "omg", "true", "nice", "hmm", "ikr"}
)

// roughen rewrites a dialogue as people type in a messenger: each turn becomes a
// burst of short messages, often in lower case, with slang, fillers and typing
// errors. Of an evidence turn, the message that shares most words with the
// question is the evidence, or else the longest.
func roughen(d dialogue) dialogue {
	random := rand.New(rand.NewPCG(1, 2))
	var out dialogue
	pieces := map[string][]turn{}
	for _, t := range d.turns {
		var texts []string
		for _, text := range clause.FindAllString(t.Content, -1) {
			if len(texts) > 0 && random.IntN(3) == 0 {
				texts[len(texts)-1] += text
			} else {
				texts = append(texts, text)
			}
		}
		if random.IntN(5) == 0 {
			texts = append([]string{fillers[random.IntN(len(fillers))]}, texts...)
		}
		for i, text := range texts {
			piece := t
			piece.ID = fmt.Sprint(t.ID, "/", i)
			piece.Content = mistype(strings.TrimSpace(text), random)
			piece.At = t.At.Add(time.Duration(i) * time.Millisecond)
			out.turns = append(out.turns, piece)
			pieces[t.ID] = append(pieces[t.ID], piece)
		}
	}

	for _, q := range d.questions {
		rough := inquiry{Question: q.Question}
		for _, id := range q.Evidence {
			rough.Evidence = append(rough.Evidence, closest(pieces[id], q.Question))
		}
		out.questions = append(out.questions, rough)
	}
	return out
}

func mistype(text string, random *rand.Rand) string {
	if random.IntN(2) == 0 {
		text = strings.TrimRight(slang.Replace(strings.ToLower(text)), ".!?")
	}
	typed := strings.Fields(text)
	for i, word := range typed {
		letters := []rune(word)
		if len(letters) < 5 || random.IntN(20) > 0 {
			continue
		}
		at := 1 + random.IntN(len(letters)-2)
		switch random.IntN(4) {
		case 0:
			letters[at], letters[at+1] = letters[at+1], letters[at]
		case 1:
			letters[at] = 'a' + random.Int32N(26)
		case 2:
			letters = slices.Delete(letters, at, at+1)
		default:
			letters = slices.Insert(letters, at, letters[at])
		}
		typed[i] = string(letters)
	}
	return strings.Join(typed, " ")
}

func closest(pieces []turn, question string) (id string) {
	asked := map[string]bool{}
	for _, t := range words.Split(question) {
		asked[t.Term] = t.Kind != words.Stop && !unicode.IsUpper(rune(question[t.Start])) // A name is mostly a greeting.
	}
	best := -1
	for _, p := range pieces {
		worth := len(p.Content)
		for _, t := range words.Split(p.Content) {
			if asked[t.Term] {
				worth += 1000
			}
		}
		if worth > best {
			best, id = worth, p.ID
		}
	}
	return id
}
