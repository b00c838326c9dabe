package memory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/memory"
)

func TestAWordFindsItsOtherFormsInOneMixedScope(t *testing.T) {
	cases := map[string]string{
		"Haus":       "Wir haben die alten Häuser gestrichen.",
		"Rechnung":   "Rechnungen bezahlt",
		"canción":    "Me gustan mucho las canciones viejas.",
		"cheval":     "Nous avons vendu les chevaux.",
		"biglietto":  "Ho comprato i biglietti per il treno.",
		"viajar":     "Nós viajamos para o norte.",
		"fiets":      "Wij hebben twee fietsen in de schuur.",
		"машина":     "Мы купили новую машину весной.",
		"nyckeln":    "Jag hade nyckelns nummer och är glad.",
		"cykel":      "Jeg har købt noget til cykelen.",
		"båt":        "Vi har ikke solgt båtene.",
		"talo":       "Minä olen asunut tässä talossa.",
		"kulcs":      "A kulcsokat nem találom.",
		"carte":      "Am pus cartea pe masă.",
		"kitap":      "Bu kitapları çok seviyorum.",
		"bhád":       "Tá an bád agam.",
		"سيارة":      "اشتريت السيارة من صديقي",
		"புத்தகம்":   "நான் புத்தகங்கள் வாங்கினேன்",
		"painting":   "We painted the shed.",
		"8be41c0":    "Commit 8be41c09d7a2f355 broke the export.",
		"AB12CDE99F": "Reverted ab12cde.",
		"4.7.1":      "We stay on parser v4.7.1 for now.",
		"V2.10":      "Upgraded to 2.10 at last.",
		"flowerpto":  "It is under the flowerpot.",
	}
	h := start(t, memory.Config{})
	for query, text := range cases {
		h.add(fact(query, text))
	}
	for query := range cases {
		assert.Equal(t, []string{query}, h.search(query), query)
	}
}

func TestEnglishWordsAreNotLostToOtherLanguages(t *testing.T) {
	for query, text := range map[string]string{"war": "Cold war novels", "die": "Die Hard", "car": "new car", "Mia": "Mia loves pizza", "son": "son visiting"} {
		h := start(t, memory.Config{})
		h.add(fact("1", text), fact("2", "past midnight"), fact("3", "The pasta was good."))
		h.Equal([]string{"1"}, h.search(query), query)
		h.Equal([]string{"3"}, h.search("pasta"))
	}
}

func TestAWholeQuestionInAnotherLanguageRecalls(t *testing.T) {
	for text, questions := range map[string][2]string{
		"Der Ersatzschlüssel liegt unter dem Blumentopf.": {"Weißt du noch, wo mein Ersatzschlüssel ist?", "Wo ist eigentlich mein Ersatzschlüssel?"},
		"Dejé las llaves debajo de la maceta.":            {"¿Te acuerdas de dónde está mi llave?", "¿Dónde están mis llaves?"},
		"J'ai rangé les passeports dans le tiroir.":       {"Tu te souviens où est mon passeport ?", "Où est-ce que j'ai mon passeport ?"},
		"Ho lasciato le chiavi in cantina.":               {"Ti ricordi dove è la chiave?", "Dove sono le mie chiavi?"},
		"Guardei os documentos no armário.":               {"Você lembra onde está o documento?", "Onde estão os meus documentos?"},
		"De sleutels liggen in de schuur.":                {"Weet je nog waar mijn sleutel is?", "Waar is mijn sleutel?"},
		"Запасные ключи лежат под ковриком.":              {"Помнишь, где мой ключ?", "Где у меня запасной ключ?"},
		"Yedek anahtarları saksının altına koydum.":       {"Anahtar nerede, hatırlıyor musun?", "Benim yedek anahtarım nerede?"},
	} {
		h := start(t, memory.Config{})
		h.add(fact("1", text), fact("2", "The weather was fine."))
		for i, trigger := range []memory.Trigger{memory.ExplicitPastReference, memory.StrongPrefetch} {
			r := h.recall(questions[i])
			assert.Equal(t, trigger, r.Trigger, questions[i])
			assert.Equal(t, []string{"1"}, ids(r.Bullets), questions[i])
		}
		for _, unrelated := range []string{"Was ist die Hauptstadt von Peru?", "¿Cuál es la capital de Perú?", "Какая столица у Перу?"} {
			assert.Empty(t, h.recall(unrelated).Text, unrelated)
		}
	}
}
