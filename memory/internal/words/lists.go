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
