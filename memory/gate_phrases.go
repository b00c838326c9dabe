package memory

import (
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/memory/internal/words"
)

// The gate's wording in German, Spanish, French, Italian, Portuguese, Dutch, Russian
// and Turkish, a paragraph each. None of it is English, so no language need be known.
//
//nolint:misspell // It is not English.
var (
	pastPhrases = phrases(`
		weißt du noch, wissen sie noch, erinnerst du, erinnern sie sich, erinnere mich, besprochen, erwähnt, dir gesagt, dir erzählt,
		habe ich gesagt, gesprochen haben, geredet haben, letztes mal, letzten mal, neulich, damals,

		recuerdas, te acuerdas, se acuerda, recuérdame, te dije, te conté, te comenté, mencioné, hablamos de, decidimos, la última vez, el otro día,

		te souviens, souviens tu, vous souvenez, te rappelles, rappelles tu, rappelle moi, t ai dit, t ai parlé, a parlé de, avons parlé,
		ai mentionné, la dernière fois, l autre jour,

		ricordi, ricordami, ti ho detto, ti avevo detto, abbiamo parlato, abbiamo discusso, abbiamo deciso, ultima volta, altro giorno,

		lembra, lembras, me lembre, te disse, te contei, mencionei, falamos, conversamos, última vez, outro dia,

		weet je nog, weet u nog, herinner je, herinnert u, herinner me, besproken, je verteld, had gezegd, vorige keer, laatste keer,

		помнишь, помните, напомни, напомните, вспомни, обсуждали, упоминал, упоминала, я говорил, я говорила, мы говорили, в прошлый раз,

		hatırlıyor musun, hatırlar mısın, hatırlat, söylemiştim, demiştim, bahsetmiştim, konuşmuştuk, geçen sefer`)

	recurrencePhrases = phrases(`
		schon wieder, immer wieder, derselbe fehler, denselben fehler, gleiche fehler, gleichen fehler, gleiche problem, dasselbe problem, ähnlich wie,
		mismo error, mismo problema, sigue fallando, vuelve a fallar, parecido a,
		même erreur, même problème, toujours pas, ressemble à,
		stesso errore, stesso problema, ancora errore, simile a,
		mesmo erro, mesmo problema, continua falhando, parecido com,
		dezelfde fout, hetzelfde probleem, steeds weer, lijkt op,
		та же ошибка, ту же ошибку, та же проблема, снова ошибка, опять, похоже на,
		aynı hata, aynı hatayı, aynı sorun, yine hata`)
)

func phrases(list string) (all []string) {
	for phrase := range strings.SplitSeq(list, ",") {
		all = append(all, spaced(phrase))
	}
	return all
}

// spaced returns the folded words of text, with a space on either side of each.
func spaced(text string) string {
	parts := strings.FieldsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.Mn) })
	for i, word := range parts {
		parts[i] = words.Fold(word)
	}
	return " " + strings.Join(parts, " ") + " "
}

func hasPhrase(message string, phrases []string) bool {
	message = spaced(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}
