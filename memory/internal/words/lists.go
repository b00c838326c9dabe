package words

import "strings"

// Set returns the words of a list that is separated by white space.
func Set(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

var clitics = Set("s m d re ve ll")

var stopWords = Set(`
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
	want wants wanted please hi hey hello oh ok okay yeah yep wow um uh im ive dont
	的 了 是 在 我 你 他 她 它 们 們 吗 嗎 呢 吧 啊 和 也 都 就 这 這 那 什 么 麼 哪 个 個 有 不 一 怎 何 私
	の は が を に で と も か す ま し た て い る だ`)

// irregular maps the forms that a stemmer misses to their base. Forms that are
// also common words of their own, such as "left" and "rose", are absent.
var irregular = func() map[string]string {
	forms := map[string]string{}
	for group := range strings.FieldsSeq(`
		become:became begin:began,begun bite:bitten blow:blew,blown break:broke,broken bring:brought build:built
		buy:bought catch:caught choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn dream:dreamt
		drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought
		find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
		go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept know:knew,known
		lead:led learn:learnt lend:lent lose:lost make:made mean:meant meet:met pay:paid ride:rode,ridden run:ran
		say:said see:saw,seen seek:sought sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat
		sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen stick:stuck swim:swam,swum
		take:took,taken teach:taught tell:told think:thought throw:threw,thrown understand:understood
		wake:woke,woken wear:wore,worn win:won write:wrote,written
		child:children,kid,kids man:men woman:women foot:feet tooth:teeth mouse:mice wife:wives knife:knives
		mother:mom,mum,moms father:dad,dads favorite:favourite,favourites,fav,fave color:colour,colours
		photo:pic,pics,picture,pictures`) {
		base, list, _ := strings.Cut(group, ":")
		for form := range strings.SplitSeq(list, ",") {
			forms[form] = base
		}
	}
	return forms
}()
