package rank

import (
	"strings"

	"github.com/steward/steward/memory/internal/words"
)

// role is what a word says of a query, other than its topic.
type role uint8

const (
	frames    role = 1 << iota // People ask for a memory with it.
	possesses                  // "My" or "our".
	self                       // "I" or "we".
	looksBack                  // "Did", where no word that frames says so.
	asksWhen
	asksName
)

// wording has, for each language, the words of each role. English words that frame stand for all their forms.
var wording = map[words.Languages]map[role]string{
	words.English: {
		frames: `remember recall remind mention discuss talk say tell earlier previous regard similar happen
			kind type sort describe recent specific particular current main various`,
		possesses: "my our",
		self:      "i we",
		looksBack: "did was were",
		asksWhen:  "when",
		asksName:  "where which who whom name names called",
	},
	words.German: {
		frames: `weißt erinnerst erinnere erinnern erinnerung gesagt sagte sag erzählt erwähnt besprochen gesprochen geredet
			passiert geschah geschehen los gemacht getan nochmal eigentlich damals neulich heißt hieß lautet`,
		possesses: "mein meine meinen meinem meiner meines unser unsere unseren unserem unserer",
		self:      "ich wir",
		looksBack: "war",
	},
	words.Spanish: {
		frames: `recuerdas recuerda recuerdo recuérdame acuerdas dije dijo dijiste dijimos dime conté comenté mencioné hablamos
			pasó pasado ocurrió sucedió hecho llama llamaba`,
		possesses: "mi mis nuestro nuestra nuestros nuestras",
		self:      "yo hice hicimos",
		looksBack: "hice hicimos",
	},
	words.French: {
		frames:    "souviens souvenez rappelles rappelle rappelez dit dis parlé discuté mentionné raconté passé arrivé appelle appelait",
		possesses: "mon ma mes notre nos",
		self:      "je j nous",
		looksBack: "fait",
	},
	words.Italian: {
		frames:    "ricordi ricorda ricordo ricordami detto dimmi parlato discusso raccontato menzionato successo accaduto chiama chiamava",
		possesses: "mio mia miei mie nostro nostra nostri nostre",
		self:      "io ho abbiamo",
		looksBack: "fatto",
	},
	words.Portuguese: {
		frames:    "lembra lembras lembro lembre recorda disse diga falei falamos falámos conversamos contei mencionei aconteceu houve chama chamava",
		possesses: "meu minha meus minhas nosso nossa nossos nossas",
		self:      "eu nós fiz fizemos",
		looksBack: "fiz fizemos",
	},
	words.Dutch: {
		frames:    "weet herinner herinnert gezegd zei verteld vertelde genoemd besproken gepraat gebeurd gebeurde heet heette alweer",
		possesses: "mijn ons onze",
		self:      "ik we wij",
		looksBack: "deed gedaan",
	},
	words.Russian: {
		frames: `помнишь помните помню напомни напомните вспомни говорил говорила говорили сказал сказала скажи рассказывал рассказывала
			обсуждали упоминал упоминала случилось произошло происходило делал делала делали зовут называется`,
		possesses: "мой моя моё мои мою моего моей моём моему моих моим моими наш наша наше наши нашу нашего нашей наших меня нас",
		self:      "я мы",
		looksBack: "было",
	},
	words.Turkish: {
		frames:    "hatırlıyor hatırla hatırlat hatırlar söyledim söylemiştim demiştim bahsetmiştim konuştuk konuşmuştuk oldu olmuştu yaptım yaptık adı",
		possesses: "benim bizim",
		self:      "ben biz yaptım yaptık",
	},
	words.Swedish:   {frames: "minns kommer ihåg sa sade pratade hände heter", possesses: "min mitt mina vår vårt våra"},
	words.Danish:    {frames: "husker huske sagde talte skete hedder", possesses: "min mit mine vores"},
	words.Norwegian: {frames: "husker huske sa snakket skjedde heter", possesses: "min mitt mine vår vårt våre"},
	words.Finnish:   {frames: "muistatko sanoin puhuimme tapahtui", possesses: "minun meidän"},
	words.Hungarian: {frames: "emlékszel mondtam beszéltünk történt"},
	words.Romanian:  {frames: "amintești minte ții spus vorbit întâmplat", possesses: "meu mea mei mele nostru noastră"},
	words.Irish:     {frames: "cuimhin dúirt tharla", possesses: "mo ár"},
	words.Arabic:    {frames: "تذكر تتذكر قلت تحدثنا حدث"},
}

// unspacedFrames are the terms of "what happened" and "do you remember" in Chinese, Japanese and Korean.
var unspacedFrames = words.Set("发 發 生 发生 發生 做 记 記 得 记得 記得 还 還 起 覚 あっ った 뭐 했 했어 무 무슨 일 일이 있 있었 었어")

type usage struct {
	in   words.Languages
	role role
}

// usages maps a folded word to its roles, and englishFrames holds the terms of the English words that frame.
var usages, englishFrames = func() (map[string][]usage, map[string]bool) {
	all := map[string][]usage{}
	for language, roles := range wording {
		for role, list := range roles {
			for word := range strings.FieldsSeq(list) {
				word = words.Fold(word)
				all[word] = append(all[word], usage{language, role})
			}
		}
	}

	terms := map[string]bool{}
	for _, t := range words.Split(wording[words.English][frames]) {
		terms[t.Term] = true
	}
	return all, terms
}()

// roleOf returns the roles of a word of a query.
func roleOf(word string, t words.Token, text words.Text) (r role) {
	if englishFrames[t.Term] || unspacedFrames[t.Term] {
		r = frames
	}
	in := text.Languages
	if !text.Foreign { // "Passe" and "los" must not lose their weight on a guess.
		in &= words.English | words.Russian | words.Arabic
	}
	for _, u := range usages[words.Fold(word)] {
		if in.Has(u.in) {
			r |= u.role
		}
	}
	return r
}
