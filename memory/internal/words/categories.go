package words

import "strings"

// People ask by category ("what pets") and tell by instance ("my dog"). Each
// paragraph has the everyday names of a category, then its common instances.
const categoryList = `
pet animal: dog puppy pup cat kitten kitty hamster rabbit bunny parrot bird fish turtle tortoise snake lizard horse
	pony goat cow sheep pig duck fox wolf bear deer;
family relative: mother father parent sister brother sibling son daughter child baby husband wife spouse aunt uncle
	cousin niece nephew grandmother grandma grandfather grandpa grandparent fam;
child: son daughter baby toddler;
relationship partner marital dating: husband wife spouse boyfriend girlfriend fiance married wedding engaged divorce
	single breakup;
food meal dish recipe eat cuisine snack diet: pizza pasta burger sandwich salad soup stew curry rice noodle sushi taco
	steak chicken beef pork salmon seafood bread cheese egg vegetable veggie fruit breakfast lunch dinner cook bake
	grill roast vegan vegetarian;
dessert sweet treat: cake cookie pie tart brownie muffin cupcake pudding chocolate candy icecream cream pastry;
drink beverage: coffee tea latte juice smoothie soda beer wine cocktail whiskey;
sport exercise workout fitness: football soccer basketball baseball tennis golf hockey volleyball rugby cricket run jog
	swim cycling bike ski skate surf climb boxing kickboxing karate judo taekwondo yoga pilates gym weights marathon;
hobby activity pastime interest: paint draw pottery knit sew craft photography garden read write cook bake dance sing
	hike camp fishing climb surf ski swim run bike kayak yoga gaming chess travel picnic volunteer collect;
outdoor nature: hike camp trail mountain forest lake river beach park picnic kayak climb fishing;
music musical instrument: guitar piano violin cello drum flute clarinet saxophone trumpet ukulele song band album
	concert singer jazz rock pop rap classical;
art artwork: paint drawing sketch sculpture pottery portrait mural gallery canvas;
book novel author literature: read chapter fiction series biography memoir poem;
movie film: watch cinema trilogy documentary comedy thriller drama;
game gaming: play console xbox playstation nintendo chess poker rpg tournament;
job career profession occupation employment: work hired boss company office promotion intern interview salary engineer
	teacher nurse doctor lawyer manager developer designer;
education study degree: school college university class course exam major graduate semester;
health illness injury medical ailment: sick ill flu fever cough pain hurt ache allergy allergic doctor hospital surgery
	medicine diagnosed sprain ankle knee;
emotion feel mood: happy sad angry anxious nervous scared afraid excited proud grateful thankful lonely stressed
	frustrated relieved joy;
vehicle car: truck van suv sedan motorcycle toyota honda ford tesla bmw;
clothes clothing wear: shirt dress jacket coat hoodie sweater jeans pants shoe sneaker boots hat;
event: party wedding festival conference concert parade fair ceremony fundraiser workshop meetup competition
	tournament contest;
travel trip visit vacation holiday: flight fly hotel abroad tour roadtrip getaway trip vacation visit travel;
country abroad: usa america canada mexico brazil argentina colombia peru chile uk england scotland ireland france spain
	portugal italy germany netherlands switzerland austria sweden norway denmark finland iceland poland greece turkey
	russia egypt morocco kenya nigeria india china japan korea thailand vietnam indonesia australia zealand;
city: london paris rome berlin madrid barcelona lisbon amsterdam dublin vienna prague istanbul dubai tokyo seoul beijing
	shanghai singapore bangkok delhi mumbai sydney toronto vancouver york nyc boston chicago seattle miami angeles
	francisco vegas;
color: red orange yellow green blue purple pink brown black white grey gray;
language: english spanish french german italian portuguese russian chinese mandarin japanese korean arabic hindi python
	java javascript typescript golang rust ruby kotlin swift;
database db: postgres postgresql mysql mariadb sqlite mongodb redis dynamodb cassandra;
editor ide: vim neovim emacs vscode intellij;
buy purchase: order shopping shop store;
favorite prefer enjoy: love like fan best;
problem issue setback challenge difficulty: trouble struggle tough hard fail lost broke error bug crash;
plan goal: hope dream aim gonna soon;
recommend suggest advice tip: try recommend suggest advice tip`

// categoryOf and categoriesWith map a term to the categories that it names, and that it is an instance of.
var categoryOf, categoriesWith = func() (map[string]string, map[string][]string) {
	of, with := map[string]string{}, map[string][]string{}
	for paragraph := range strings.SplitSeq(categoryList, ";") {
		names, instances, _ := strings.Cut(paragraph, ":")
		category := strings.Fields(names)[0]
		for _, t := range Split(names) {
			of[t.Term] = category
		}
		for _, t := range Split(instances) {
			with[t.Term] = append(with[t.Term], category)
		}
	}
	return of, with
}()

// Category returns the category that a term names, if any: "pet" for "animal".
func Category(term string) string { return categoryOf[term] }

// Categories returns those that a term is an instance of: "pet" for "dog". The caller must not change them.
func Categories(term string) []string { return categoriesWith[term] }
