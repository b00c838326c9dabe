package words

import (
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

// Languages is a set of languages.
type Languages uint32

// The languages that have a stemmer. Those before Russian are written in Latin letters.
const (
	English Languages = 1 << iota
	Danish
	Dutch
	Finnish
	French
	German
	Hungarian
	Irish
	Italian
	Norwegian
	Portuguese
	Romanian
	Spanish
	Swedish
	Turkish
	Russian
	Arabic
	Tamil

	latin = Russian - 1
)

// Has reports whether the two sets have a language in common.
func (l Languages) Has(other Languages) bool { return l&other != 0 }

type language struct {
	is      Languages
	stem    func(*snowballstem.Env) bool
	letters string // Those that it has beyond a to z.
	stops   string // Its words of grammar. They tell which language a text is in, and not what it is about.
}

//nolint:misspell // Most of it is not English.
var languages = [...]language{
	{English, english.Stem, "", `
		a an the this that these those some any each every all both either neither other another such own same
		i me my mine myself we us our ours ourselves you your yours yourself yourselves
		he him his himself she her hers herself it its itself they them their theirs themselves
		what which who whom whose when where why how whether
		am is are was were be been being have has had having do does did doing done
		will would shall should can cannot could may might must
		and or but nor so if then than because as while though although
		of at by for with about against between into through during before after above below
		to from up down in out on off over under onto upon
		again once here there very too also just only not no yes more most much many ever really quite
		want wants wanted please hi hey hello oh ok okay yeah yep wow um uh im ive dont`},
	{Danish, danish.Stem, "æøå", `
		en et den det de denne dette disse nogen noget nogle alle jeg mig min mit mine vi os vores du dig din dit dine i jer
		han ham hans hun hende hendes dem deres sig sin sit man hvad hvem hvor hvornår hvorfor hvordan hvilken hvilket hvilke
		er var være været har havde have haft bliver blev kan kunne skal skulle vil ville må og eller men så hvis at som fordi når da
		af på til fra med om for ved efter før over under ind ud op hos ikke nej ja også kun meget her der nu igen`},
	{Dutch, dutch.Stem, "ëïé", `
		de het een dit dat deze die elke alle iets ik mij me mijn wij we ons onze jij je jou jouw u uw jullie hij hem zijn zij ze haar hun zich
		wat wie waar wanneer waarom hoe hoeveel welk welke ben bent is was waren geweest heb hebt heeft hebben had hadden word wordt worden werd
		kan kun kunnen kon moet moeten wil willen zal zou zullen doe doen deed gedaan en of maar als dan omdat want dus toen
		van in op aan te met voor naar bij uit om over onder door tot na niet geen nee ja ook nog al wel maar heel erg hier daar er nu weer eens`},
	{Finnish, finnish.Stem, "äö", `
		minä minun minua minulla minulle me meidän meillä sinä sinun sinulla te teidän hän hänen hänellä he heidän se sen sitä siitä ne niiden
		tämä tämän tätä tuo nämä joka jotka kaikki mikä mitä minkä missä mistä mihin milloin miksi miten kuka kenen kuinka
		olen olet on olemme olette ovat olin oli olivat ollut olla onko oliko en et ei emme eivät voi pitää
		ja tai mutta että jos kun koska kuin niin kanssa ennen jälkeen myös vain vielä jo nyt sitten hyvin kyllä täällä siellä`},
	{French, french.Stem, "àâçéèêëîïôùûœ", `
		le la les l un une des du de d au aux ce c cet cette ces ça cela tout tous toute toutes chaque quelque
		je j me m moi mon ma mes nous notre nos tu te t toi ton ta tes vous votre vos il elle ils elles on lui leur leurs se s son sa ses y en
		que qu qui quoi quel quelle quels quelles où quand pourquoi comment combien dont
		suis es est sommes êtes sont étais était étaient être ai as a avons avez ont avais avait avoir eu fait faire
		peux peut dois doit faut veux veut vais va et ou mais donc si car comme parce
		à dans sur sous avec sans pour par chez vers entre avant après depuis ne n pas plus non oui aussi très déjà encore ici là bien`},
	{German, german.Stem, "äöüß", `
		der die das den dem des ein eine einen einem einer eines dies diese dieser dieses diesem diesen jeder jede jedes alle alles etwas
		ich mich mir mein meine meinen meinem meiner meines wir uns unser unsere unseren unserem unserer du dich dir dein deine deinen deinem
		er ihn ihm sein seine seinen seinem seiner sie ihr ihre ihren ihrem ihrer ihnen es man sich euch
		was wer wen wem wo wohin woher wann warum wie wieso welche welcher welches welchen welchem worüber wofür viel viele
		bin bist ist sind seid war waren gewesen habe hab hast hat haben habt hatte hatten werde wird werden wurde wurden würde
		kann kannst können konnte muss müssen soll sollen sollte will wollen wollte möchte darf
		und oder aber wenn dass ob weil als denn dann also so an am auf aus bei beim bis durch für gegen in im ins mit nach ohne seit
		über um unter von vom vor zu zum zur nicht kein keine keinen nein ja auch noch schon nur sehr hier da dort jetzt wieder mal doch bitte`},
	{Hungarian, hungarian.Stem, "áéíóöőúüű", `
		a az egy ez ezt azt minden én engem nekem mi nekünk te neked ti ő neki ők aki ami amely amit
		mit ki kit hol hova honnan mikor miért hogyan melyik milyen mennyi hány vagyok vagy van vagyunk vannak volt voltam lesz nincs kell lehet
		és de hogy ha mert mint is sem meg el fel be le után előtt alatt között mellett nem igen csak már még nagyon itt ott most`},
	{Irish, irish.Stem, "áéíóú", `
		an na a seo sin gach mé mo tú do sé sí é í muid sinn ár sibh bhur siad iad cad céard cé cá cathain conas cén
		tá bhí is ba níl bhfuil raibh beidh agus nó ach má mar go nach ní níor
		ar ag as i in sa san le de don den ó faoi chun roimh agam agat aige aici againn orm liom freisin anseo ansin anois`},
	{Italian, italian.Stem, "àèéìòù", `
		il lo la i gli le l un uno una questo questa questi queste quello quella tutto tutti ogni qualche qualcosa
		io mi me mio mia miei mie noi ci nostro nostra nostri nostre tu ti te tuo tua voi vi lui lei loro si suo sua suoi sue ne c
		che cosa cos chi dove dov quando perché come quale quali qual quanto quanta quanti quante cui
		sono sei è siamo siete ero era erano stato stata essere ho hai ha abbiamo avete hanno avevo aveva fatto fare posso può devo deve voglio
		e ed o ma se però di d a ad da in con su per tra fra del dello della dell dei degli delle al allo alla all ai agli alle
		dal dalla dall nel nello nella nell nei nelle sul sulla sull sotto dopo prima non no sì anche più molto già ancora qui lì`},
	{Norwegian, norwegian.Stem, "æøå", `
		en ei et den det de denne dette disse noen noe alle jeg meg min mitt mine vi oss vår vårt våre du deg din ditt dine dere
		han ham hans hun henne hennes dem deres seg sin sitt man hva hvem hvor når hvorfor hvordan hvilken hvilket hvilke
		er var være vært har hadde ha hatt blir ble kan kunne skal skulle vil ville må og eller men så hvis at som fordi da å
		av på til fra med om for i ved etter før over under inn ut opp hos ikke nei ja også bare veldig her der nå igjen`},
	{Portuguese, portuguese.Stem, "áàâãçéêíóôõú", `
		o a os as um uma uns umas este esta isto esse essa isso aquele aquela todo toda todos todas cada algo algum alguma alguns algumas
		eu me mim meu minha meus minhas nós nos nosso nossa nossos nossas tu te teu tua você vocês ele ela eles elas lhe se seu sua seus suas
		que quê quem onde quando porque como qual quais quanto quanta quantos quantas
		sou é somos são era foi fui foram ser estou está estamos estão estava estar tenho tem temos têm tinha ter há fiz fez fizemos fazer
		posso pode devo deve quero vou vai e ou mas então de do da dos das em no na nas num numa ao à aos às com sem para pra por pelo pela
		sobre entre até desde antes depois não sim também mais muito já ainda aqui ali lá`},
	{Romanian, romanian.Stem, "ăâîșțşţ", `
		un o unui unei niște acest această acesta aceasta asta cel cea al a ai ale tot toate toți
		eu mă îmi mi meu mea mei mele noi ne nostru noastră tu te îți tău ta voi vă el ea ei ele îl le lui lor se său sa
		ce cine unde când cum care cât câte sunt ești este e suntem era fost fi am are avem au avut pot poate trebuie vreau
		și şi sau dar dacă că să ca de la în pe cu din pentru fără despre după până sub nu da mai foarte doar deja aici acolo acum`},
	{Spanish, spanish.Stem, "áéíóúñü", `
		el la los las lo un una unos unas este esta esto estos estas ese esa eso todo toda todos todas cada algo algún alguna algunos algunas
		yo me mí mi mis nosotros nos nuestro nuestra nuestros nuestras tú te ti tu tus usted él ella ellos ellas le les se su sus
		qué que quién dónde adónde cuándo cómo cuál cuáles cuánto cuánta cuántos cuántas porque
		soy eres es somos son era fue fui fueron ser sido estoy está estamos están estaba estar he has ha hemos han había hay
		tengo tiene tienen tenemos tenía hice hizo hicimos hace hacer puedo puede debo debe quiero voy va y e o pero si pues
		de del a al en con sin para por sobre entre hasta desde antes después no sí también más muy ya aún todavía aquí allí`},
	{Swedish, swedish.Stem, "åäö", `
		en ett den det de denna detta dessa någon något några alla jag mig min mitt mina vi oss vår vårt våra du dig din ditt dina ni er
		han honom hans hon henne hennes dem deras sig sin sitt man vad vem var vart när varför hur vilken vilket vilka
		är vara varit har hade ha haft blir blev kan kunde ska skulle vill ville måste och eller men så om att som eftersom då
		av på till från med för i vid efter före över under in ut upp hos inte nej ja också bara mycket här där nu igen`},
	{Turkish, turkish.Stem, "çğıöşü", `
		bir bu şu o bunu onu her bütün tüm şey ben beni bana benim biz bizi bize bizim sen seni sana senin siz sizin ona onun onlar
		ne neyi neler neydi nedir kim kime kimin kimdi nerede nereye nereden neden niye nasıl hangi hangisi kaç kadar zaman
		mi mı mu mü misin mısın musun müsün miydi var yok idi olan olarak değil ve veya ama eğer çünkü ki de da ile için gibi göre
		sonra önce hakkında evet hayır çok daha en sadece hâlâ burada orada şimdi yine`},
	{Russian, russian.Stem, "", `
		я меня мне мной мой моя моё мои мою моего моей моём моему моих моим моими мы нас нам нами наш наша наше наши нашу нашего нашей наших нашем нашим
		ты тебя тебе твой твоя вы вас вам ваш он его ему им она её ей оно они их них нему ней него себя свой свою свои
		это этот эта эти эту этого этом этой то тот та те того том весь вся всё всех
		что чего чём чему кто кого кому кем где куда откуда когда почему зачем как какой какая какое какие какую какого каком каких сколько который
		быть был была было были будет буду есть могу может можно надо нужно должен хочу
		и а но или если чтобы потому так ли же бы в во на с со к ко у о об от до из за по под над про для при без через после перед
		не ни нет да тоже также ещё уже только очень здесь тут там теперь вот ну`},
	{Arabic, arabic.Stem, "", `
		أنا نحن أنت أنتم هو هي هم هذا هذه ذلك تلك الذي التي الذين كل بعض ما ماذا من أين متى لماذا كيف كم أي هل
		كان كانت يكون ليس قد لقد سوف و أو ثم لكن إذا أن إن لأن في على إلى عن مع عند بعد قبل بين حتى لا لم لن نعم أيضا جدا هنا هناك لي لنا له لها`},
	{Tamil, tamil.Stem, "", `
		நான் என் எனது எனக்கு நாம் நாங்கள் எங்கள் நீ நீங்கள் உன் உங்கள் அவன் அவள் அவர் அவர்கள் அது இது அந்த இந்த ஒரு
		என்ன யார் எங்கே எப்போது ஏன் எப்படி எந்த மற்றும் அல்லது ஆனால் என்று உள்ளது இருக்கிறது இல்லை ஆம் மிகவும் இங்கே அங்கே`},
}

// alsoEnglish holds words of other languages' grammar that English text has too, as
// words, names or abbreviations. They are no sign of another language.
var alsoEnglish = Set(`
	ad ai al ale ali alas alt ami ar au av aux az ag ba bare bin ben ble blir c ca cad car care ce ci cos come comment con cu d da dan dare dat de del
	den der des dig die din dit don dont dos door du e ed em en er era es est et eu fare fi fly fra fur go ha ham han hans hat haft hen het hon hos hun
	id il ins j ja jo ki la le les lo los l m ma mal man mar me med meg men met mi min mina mit mitt mon n na nas ne ni non nos nu num o om op opp os
	par pas pe per plus pour pot prima s sa san sans se sea sem sen ser si sig sin sob son su sue sum t ta te tem ti till ton tot tu u ui um un una
	ut va van var vi vid vile volt vs want war wen wie y yo ella dina sans sono hay ate`)

// unspacedStops are the characters of Chinese and Japanese grammar.
var unspacedStops = Set(`
	的 了 是 在 我 你 他 她 它 们 們 吗 嗎 呢 吧 啊 和 也 都 就 这 這 那 什 么 麼 哪 个 個 有 不 一 怎 何 私
	の は が を に で と も か す ま し た て い る だ`)
