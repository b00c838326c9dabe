package rank

import (
	"strings"

	"github.com/steward/steward/memory/internal/words"
)

// sense is the part that a word or phrase plays in a date.
type sense uint8

const (
	senseNone sense = iota
	senseDay        // Its value is how many days ago.
	senseWeekday
	senseMonth
	senseUnit
	senseNumber
	senseAgo
	senseWhich  // Its value is last, this or coming.
	senseDuring // It makes a date of a month's name or a year alone.
	senseOf     // It may stand between a day, a month and a year.
)

// The values of senseUnit.
const (
	unitDay = iota
	unitWeek
	unitWeekend
	unitMonth
	unitYear
)

// The values of senseWhich.
const (
	last = iota
	this
	coming
)

// dateWords has, for each sense, the words of its values in order from zero.
// Values are separated by commas and words by spaces; "_" joins a phrase.
var dateWords = map[words.Languages]map[sense]string{
	words.English: {
		senseDay:     "today this_morning this_afternoon, yesterday last_night, day_before_yesterday",
		senseWeekday: "sunday, monday, tuesday, wednesday, thursday, friday, saturday",
		senseMonth: `, january jan, february feb, march mar, april apr, may, june jun, july jul, august aug, september sep sept,
			october oct, november nov, december dec`,
		senseUnit:   "day days, week weeks, weekend, month months, year years",
		senseNumber: ", one a, two couple_of couple, three few, four, five, six, seven, eight, nine, ten, eleven, twelve",
		senseAgo:    "ago back",
		senseWhich:  "last past previous, this, next every each coming until",
		senseDuring: "in during since early late mid spring summer autumn fall winter",
		senseOf:     "of",
	},
	words.German: {
		senseDay:     "heute, gestern letzte_nacht, vorgestern",
		senseWeekday: "sonntag, montag, dienstag, mittwoch, donnerstag, freitag, samstag sonnabend",
		senseMonth:   ", januar jänner, februar, märz, april, mai, juni, juli, august, september, oktober, november, dezember",
		senseUnit:    "tag tage tagen, woche wochen, wochenende, monat monate monaten, jahr jahre jahren",
		senseNumber:  ", einem einer, zwei, drei paar ein_paar, vier, fünf, sechs, sieben, acht, neun, zehn",
		senseAgo:     "vor",
		senseWhich:   "letzte letzten letzter letztes vergangene vergangenen vorige vorigen, diese diesen dieser dieses diesem, nächste nächsten jeden bis",
		senseDuring:  "im seit anfang mitte ende",
	},
	words.Spanish: {
		senseDay:     "hoy esta_mañana, ayer anoche, anteayer antier antes_de_ayer",
		senseWeekday: "domingo, lunes, martes, miércoles, jueves, viernes, sábado",
		senseMonth:   ", enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, noviembre, diciembre",
		senseUnit:    "día días, semana semanas, fin_de_semana, mes meses, año años",
		senseNumber:  ", un una, dos, tres unos, cuatro, cinco, seis, siete, ocho, nueve, diez",
		senseAgo:     "hace atrás",
		senseWhich:   "pasado pasada último última últimos últimas, este esta, próximo próxima cada hasta",
		senseDuring:  "en desde",
		senseOf:      "de del",
	},
	words.French: {
		senseDay:     "aujourd_hui ce_matin, hier, avant_hier",
		senseWeekday: "dimanche, lundi, mardi, mercredi, jeudi, vendredi, samedi",
		senseMonth:   ", janvier, février, mars, avril, mai, juin, juillet, août, septembre, octobre, novembre, décembre",
		senseUnit:    "jour jours, semaine semaines, week_end, mois, an ans année",
		senseNumber:  ", un une, deux, trois quelques, quatre, cinq, six, sept, huit, neuf, dix",
		senseAgo:     "il_y_a",
		senseWhich:   "dernier dernière derniers passée, ce cette, prochain prochaine chaque",
		senseDuring:  "en depuis début fin mois_de",
	},
	words.Italian: {
		senseDay:     "oggi stamattina, ieri, altro_ieri altroieri",
		senseWeekday: "domenica, lunedì, martedì, mercoledì, giovedì, venerdì, sabato",
		senseMonth:   ", gennaio, febbraio, marzo, aprile, maggio, giugno, luglio, agosto, settembre, ottobre, novembre, dicembre",
		senseUnit:    "giorno giorni, settimana settimane, fine_settimana, mese mesi, anno anni",
		senseNumber:  ", un una, due, tre qualche, quattro, cinque, sei, sette, otto, nove, dieci",
		senseAgo:     "fa",
		senseWhich:   "scorso scorsa ultimi ultime, questo questa quest, prossimo prossima ogni",
		senseDuring:  "a ad in nel da",
		senseOf:      "del",
	},
	words.Portuguese: {
		senseDay: "hoje, ontem, anteontem",
		senseWeekday: `domingo, segunda_feira na_segunda, terça terça_feira, quarta_feira na_quarta, quinta_feira na_quinta,
			sexta_feira na_sexta, sábado`,
		senseMonth:  ", janeiro, fevereiro, março, abril, maio, junho, julho, agosto, setembro, outubro, novembro, dezembro",
		senseUnit:   "dia dias, semana semanas, fim_de_semana, mês meses, ano anos",
		senseNumber: ", um uma, dois duas, três alguns, quatro, cinco, seis, sete, oito, nove, dez",
		senseAgo:    "há faz atrás",
		senseWhich:  "passado passada último última últimos últimas, este esta neste nesta, próximo próxima toda todo até",
		senseDuring: "em desde",
		senseOf:     "de",
	},
	words.Dutch: {
		senseDay:     "vandaag vanochtend vanmorgen, gisteren gisteravond, eergisteren",
		senseWeekday: "zondag, maandag, dinsdag, woensdag, donderdag, vrijdag, zaterdag",
		senseMonth:   ", januari, februari, maart, april, mei, juni, juli, augustus, september, oktober, november, december",
		senseUnit:    "dag dagen, week weken, weekend, maand maanden, jaar jaren",
		senseNumber:  ", een, twee, drie paar, vier, vijf, zes, zeven, acht, negen, tien",
		senseAgo:     "geleden",
		senseWhich:   "vorige vorig afgelopen, deze dit, volgende volgend elke iedere",
		senseDuring:  "in sinds begin eind",
	},
	words.Russian: {
		senseDay:     "сегодня, вчера, позавчера",
		senseWeekday: "воскресенье, понедельник, вторник, среду среда, четверг, пятницу пятница, субботу суббота",
		senseMonth: `, января январе, февраля феврале, марта марте, апреля апреле, мая мае, июня июне, июля июле, августа августе,
			сентября сентябре, октября октябре, ноября ноябре, декабря декабре`,
		senseUnit:   "день дня дней, неделю неделе недели недель, выходных выходные, месяц месяце месяца месяцев, год году года лет",
		senseNumber: ", один одну, два две пару, три несколько, четыре, пять, шесть, семь, восемь, девять, десять",
		senseAgo:    "назад",
		senseWhich:  "прошлой прошлом прошлый прошлую прошлых последние, этой этом этих, следующий следующую следующей каждый каждую",
		senseDuring: "в с начале конце",
	},
	words.Turkish: {
		senseDay: "bugün bu_sabah, dün, evvelsi_gün önceki_gün",
		senseWeekday: `pazar_günü, pazartesi pazartesi_günü, salı salı_günü, çarşamba çarşamba_günü, perşembe perşembe_günü,
			cuma cuma_günü, cumartesi cumartesi_günü`,
		senseMonth:  ", ocak, şubat, mart, nisan, mayıs, haziran, temmuz, ağustos, eylül, ekim, kasım, aralık",
		senseUnit:   "gün, hafta, hafta_sonu, ay, yıl sene",
		senseNumber: ", bir, iki, üç birkaç, dört, beş, altı, yedi, sekiz, dokuz, on",
		senseAgo:    "önce evvel",
		senseWhich:  "geçen son, bu, gelecek her",
	},
}

// longestPhrase is the most words that a phrase of dateWords has.
const longestPhrase = 3

type meaning struct {
	in    words.Languages
	sense sense
	value int
}

// meanings maps a folded word, or several joined by "_", to what it means in each language.
var meanings = func() map[string][]meaning {
	all := map[string][]meaning{}
	for language := words.English; language <= words.Tamil; language <<= 1 { // English goes first.
		for sense, list := range dateWords[language] {
			for value, names := range strings.Split(list, ",") {
				for name := range strings.FieldsSeq(names) {
					name = words.Fold(name)
					all[name] = append(all[name], meaning{language, sense, value})
				}
			}
		}
	}
	return all
}()
