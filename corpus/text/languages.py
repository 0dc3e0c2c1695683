"""List each language's function words and pronouns, and guess a text's language from them.

The lists are model-written, from the grammar of each language, and spelt as lower-case tokens.
`get_function_words` derives the contractions and elisions, and uses spaCy's stop words for the
other languages that have an official model.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from importlib import import_module
from itertools import repeat

import numpy as np

from corpus.text.errors import InputError
from corpus.text.words import WordCounts

# Personal, possessive and reflexive. Forms that are mostly articles (le, la, il, o) are left out.
PRONOUNS = {
    "en": """i me my mine myself we us our ours ourselves ourself you your yours yourself yourselves
        he him his himself she her hers herself it its itself they them their theirs themselves
        thou thee thy thine thyself ye""",
    "fr": """je j me m moi tu te t toi il elle lui se s soi nous vous ils elles eux leur leurs
        mon ma mes ton ta tes son sa ses notre nos votre vos mien mienne miens miennes tien tienne
        tiens tiennes sien sienne siens siennes nôtre nôtres vôtre vôtres""",
    "de": """ich mich mir du dich dir er ihn ihm sie ihr ihnen es wir uns euch sich
        mein meine meinem meinen meiner meines dein deine deinem deinen deiner deines
        sein seine seinem seinen seiner seines ihre ihrem ihren ihrer ihres unser unsere unserem
        unseren unserer unseres unsre unsrer unserm unsern euer eure eurem euren eurer eures""",
    "es": """yo me mí conmigo tú te ti contigo vos él ella ello le les se consigo usted ustedes
        nosotros nosotras nos vosotros vosotras os ellos ellas mi mis tu tus su sus mío mía míos
        mías tuyo tuya tuyos tuyas suyo suya suyos suyas nuestro nuestra nuestros nuestras vuestro
        vuestra vuestros vuestras""",
    "it": """io me mi tu te ti egli ella esso essa essi esse lui lei loro noi ci voi vi si sé li ei
        mio mia miei mie tuo tua tuoi tue suo sua suoi sue nostro nostra nostri nostre vostro
        vostra vostri vostre meco teco seco glielo gliela gliene""",
    "nl": """ik mij me mijn mijne mijner jij je jou jouw gij ge u uw uwe hij hem zijne zijner zij ze
        haar hare harer wij we ons onze onzer jullie hen hun hunne hunner zich mezelf mijzelf
        jezelf zichzelf onszelf""",
    "pt": """eu me mim comigo tu te ti contigo você vocês ele ela eles elas elle ella elles ellas
        lhe lhes si consigo nós conosco connosco vós vos convosco meu minha meus minhas teu tua
        teus tuas seu sua seus suas nosso nossa nossos nossas vosso vossa vossos vossas dele dela
        deles delas nele nela neles nelas""",
    "la": """ego me mihi mei mecum tu te tibi tui tecum nos nobis nobiscum uos vos uobis vobis
        vobiscum se sese sibi sui secum is ea id eius ejus ei eum eam eo ii eae eorum earum eis iis
        eos eas meus mea meum meo meam meae meos meas meis tuus tua tuum tuo tuam tuae tuos tuas
        tuis suus sua suum suo suam suae suos suas suis suorum noster nostra nostrum nostri nostro
        nostram nostrae nostros nostris vester vestra vestrum vestri vestro vestram vestrae
        vestris uester uestra uestrum uestri uestro uestram uestrae uestris""",
    "ru": """я меня мне мной мною ты тебя тебе тобой тобою он его него ему нему им ним нём нем она
        её ее неё нее ей ней ею нею оно мы нас нам нами вы вас вам вами они их них ими ними себя
        себе собой собою мой моя моё мое мои моего моей моему моём моем мою моих моим твой твоя
        твоё твое твои твоего твоей твою твоих наш наша наше наши нашего нашей нашему нашем нашу
        наших нашим ваш ваша ваше ваши вашего вашей вашему вашем вашу ваших вашим свой своя своё
        свое свои своего своей своему своём своем свою своих своим своими онъ ея оне""",
    "el": """εγώ εμένα μένα μου εμείς εμάς μας εσύ εσένα σένα σου εσείς εσάς σας αυτός αυτή αυτό
        αυτοί αυτές αυτά αυτού αυτής αυτών αυτόν αυτήν αυτούς εαυτός εαυτό εαυτού""",
    "grc": """ἐγώ ἐμοῦ μου ἐμοί μοι ἐμέ με ἡμεῖς ἡμῶν ἡμῖν ἡμᾶς σύ σοῦ σου σοί σοι σέ σε ὑμεῖς ὑμῶν
        ὑμῖν ὑμᾶς αὐτός αὐτή αὐτό αὐτοῦ αὐτῆς αὐτῷ αὐτῇ αὐτόν αὐτήν αὐτοί αὐταί αὐτά αὐτῶν αὐτοῖς
        αὐταῖς αὐτούς αὐτάς ἐμαυτοῦ ἐμαυτόν σεαυτοῦ σεαυτόν ἑαυτοῦ ἑαυτῆς ἑαυτῷ ἑαυτόν ἑαυτήν ἑαυτῶν
        ἑαυτοῖς ἑαυτούς ἐμός ἐμή ἐμόν σός σή σόν ἡμέτερος ὑμέτερος σφεῖς σφῶν σφίσι σφᾶς μιν""",
    "zh": """我 你 您 他 她 它 咱 我们 你们 他们 她们 它们 咱们 我們 你們 他們 她們 它們 咱們 自己
        吾 余 汝 尔 爾""",
}

# Articles, other pronouns, prepositions, conjunctions, auxiliaries, particles and the commonest
# grammatical adverbs.
OTHER_FUNCTION_WORDS = {
    "en": """a an the this that these those such some any no none all both each every either neither
        other others another much many more most few fewer less least several enough own same one
        oneself who whom whose which what whoever whatever whichever whosoever whatsoever anybody
        anyone anything somebody someone something everybody everyone everything nobody nothing
        aught naught nought about above across after against along amid amidst among amongst around
        as at before behind below beneath beside besides between betwixt beyond by despite down
        during ere except for from in inside into like near of off on onto out outside over o'er
        past per since through throughout till to toward towards under underneath unlike until unto
        up upon via with within without and but or nor so yet although though tho because if lest
        once than unless whereas whether while whilst when whenever where wherever why how however
        whence whither wherein whereof whereby whereupon wherefore here there hence thence hither
        thither therein thereof thereby thereupon therefore thus then now not never ne'er ever e'er
        again almost already also always else even e'en indeed just moreover nevertheless often oft
        only otherwise perhaps quite rather seldom sometimes soon still too very yes yea nay
        be am is are was were been being art wast wert have has had having hast hath hadst do does
        did doing done dost doth didst can cannot canst could couldst may mayst might must ought
        shall shalt should shouldst will wilt would wouldst tis twas twere twill twould
        ain't can't shan't won't i'm let's n't""",
    "fr": """le la les l un une des du de d au aux ce c cet cette ces ceci cela ça celui celle ceux
        celles ci là on y en qui que qu quoi dont où lequel laquelle lesquels lesquelles duquel
        auquel quel quelle quels quelles quelque quelques quelqu chaque chacun chacune aucun aucune
        nul nulle tout toute tous toutes autre autres même mêmes tel telle tels telles plusieurs
        rien à après avant avec chez contre dans depuis derrière dès devant durant entre envers
        hors jusque jusqu malgré par parmi pendant pour près sans selon sous sur vers voici voilà
        et ou mais donc or ni car si comme quand lorsque lorsqu puisque puisqu quoique quoiqu parce
        tandis afin comment pourquoi combien ne n pas point plus jamais guère non oui ainsi alors
        assez aussi autant beaucoup bien cependant déjà encore enfin ici moins peu pourtant presque
        puis tant toujours très trop être suis es est sommes êtes sont étais était étions étiez
        étaient étoit étoient fus fut furent fût serai sera seront serais serait seraient sois soit
        soient été étant avoir ai as a avons avez ont avais avait avions aviez avaient avoit avoient
        eus eut eurent eût aurai aura auront aurais aurait auraient aie ait eu ayant peut pouvait
        doit devait faut""",
    "de": """der die das dem den des ein eine einem einen einer eines kein keine keinem keinen
        keiner keines dies diese diesem diesen dieser dieses jene jenem jenen jener jenes jede jedem
        jeden jeder jedes all alle allem allen aller alles welche welchem welchen welcher welches
        solche solchen solcher dessen deren denen derselbe dieselbe dasselbe man jemand niemand
        etwas nichts selbst wer wen wem was ab an am ans auf aufs aus außer bei bey beim bis durch
        für gegen hinter in im ins mit nach neben ohne seit statt trotz über um unter von vom vor
        während wegen wider zu zum zur zwischen und oder aber denn sondern doch als da daß dass
        damit ehe indem nachdem ob obgleich obwohl weil wenn wie wo wann warum weder entweder nicht
        nie ja nein also auch bald dabei dadurch dafür daher dann daran darauf darin darum davon
        dazu dort eben etwa gar her hier hin immer je jedoch jetzt mehr noch nun nur schon sehr so
        sonst viel wieder wohl zwar bin bist ist sind seid sei sey seyn war waren wäre wären gewesen
        haben habe hast hat habt hatte hatten hätte hätten gehabt werden werde wirst wird wurde
        wurden ward würde würden worden kann können konnte konnten könnte muß muss müssen mußte
        musste soll sollen sollte will wollen wollte darf dürfen durfte mag möchte mochte""",
    "es": """el la lo los las un una uno unos unas al del este esta esto estos estas ese esa eso
        esos esas aquel aquella aquello aquellos aquellas que qué quien quién quienes cual cuál
        cuales cuyo cuya cuanto cuánto algo alguien algún alguno alguna algunos algunas nada nadie
        ningún ninguno ninguna cada todo toda todos todas otro otra otros otras mismo misma mucho
        mucha muchos muchas poco tal tanto a á ante bajo con contra de desde durante en entre hacia
        hasta para por según sin sobre tras y e o ó u ni pero mas sino aunque como cómo cuando
        cuándo donde dónde mientras porque pues si sí no nunca jamás ahora allí aquí antes así aun
        aún bien casi después entonces luego más menos muy siempre sólo también tampoco tan todavía
        ya ser soy eres es somos son era eran fue fué fueron fuera fuese sea será sería sido siendo
        estar estoy está están estaba estaban haber he has ha hemos han hay había habían hubo
        hubiera haya habrá habría puede podía debe""",
    "it": """il lo la i gli le l un uno una di d a ad da in con su per tra fra del dello della dei
        degli delle dell de al allo alla ai agli alle all dal dallo dalla dai dagli dalle dall nel
        nello nella nei negli nelle nell sul sullo sulla sui sugli sulle sull col coi questo questa
        questi queste quest quel quello quella quei quegli quelli quelle quell ciò che ch chi cui
        quale quali qual quanto ne n c m s t v ogni ognuno alcuno alcuni alcuna qualche nessuno
        nulla niente tutto tutta tutti tutte altro altra altri altre stesso stessa tale molto poco
        tanto contro dentro dopo fino presso senza sopra sotto verso e ed o oppure ma né però anzi
        se come quando dove mentre onde perché perchè poiché benché dunque non no sì mai allora
        anche ancora ben così già là lì qui meno ora più poi prima pure pur quasi sempre troppo
        essere sono sei è siamo siete ero era erano fu furono fosse sia sarà sarebbe stato stata
        avere aver ho hai ha abbiamo avete hanno avevo aveva avea avevano ebbe avesse abbia avrebbe
        può poteva deve doveva""",
    "nl": """de het een den der des eene eener eenen t deze dezen dezer dit die dat dien wie wat
        welk welke hetgeen men iemand niemand iets niets alles al alle elk elke ieder iedere geen
        ander andere zelf zulk zulke veel weinig aan achter af bij binnen boven buiten door in langs
        met na naar naast om onder op over sinds te ten ter tegen tot tussen tusschen uit van voor
        zonder en of maar want doch noch dus als alsof dan hoewel indien nadat omdat terwijl toen
        totdat wanneer zodat zoodat zoals zooals hoe waar waarom niet nooit ja nee neen altijd daar
        daarom echter eens er even hier meer nog nu ook reeds slechts steeds toch weer wel zeer zo
        zoo zijn ben bent is zijt was waren geweest hebben heb hebt heeft had hadden gehad worden
        word wordt werd werden geworden zal zult zullen zou zoude zouden kan kunt kunnen kon konden
        moet moeten moest mag mogen mocht wil willen wilde""",
    "pt": """o a os as um uma uns umas ao aos à às á do da dos das no na nos nas num numa dum duma
        pelo pela pelos pelas lo la los las d este esta isto estes estas esse essa isso esses essas
        aquele aquela aquilo aqueles aquelas aquelle aquella deste desta disso desse dessa neste
        nesta nesse nessa daquele daquela que quê quem qual quais cujo cuja quanto algo alguém algum
        alguma alguns algumas nada ninguém nenhum nenhuma cada todo toda todos todas tudo outro
        outra outros outras mesmo mesma muito muita muitos muitas pouco tal tanto após até com
        contra de desde durante em entre para perante por sem sob sobre e ou mas nem porém contudo
        pois porque se como quando onde enquanto embora não sim nunca agora ainda ali aqui antes
        assim bem depois então já lá logo mais menos quase sempre só também tão ser sou és é somos
        são era eram foi foram fora fosse seja será seria sido estar estou está estão estava estavam
        ter tenho tem têm tinha tinham teve haver há havia houve pode podia deve""",
    "la": """hic haec hoc huius huic hunc hanc hac hi hae horum his hos has ille illa illud illius
        illi illum illam illo illae illorum illis illos illas iste ista istud ipse ipsa ipsum ipsius
        ipsi ipso ipsam ipsis idem eadem eodem eiusdem qui quae quod quis quid cuius cui quem quam
        quo qua quorum quarum quibus quos quas aliquis aliquid quidam quaedam quisque quisquam nemo
        nihil nullus nulla nullum alius alia aliud alii alter omnis omne omnes omnia omnium omnibus
        a ab abs ad ante apud circa circum contra coram cum de e ex extra in infra inter intra ob
        per post prae praeter pro propter sine sub super supra trans usque et ac atque aut vel uel
        sive siue seu nec neque sed at autem enim nam namque ergo igitur itaque tamen vero uero quia
        quoniam quasi quin quamquam quamvis quando si nisi sicut velut uelut ut uti ne dum donec ubi
        unde postquam an num cur non haud numquam adhuc deinde etiam iam jam ibi inde ita magis modo
        nunc quidem quoque saepe satis semper sic simul tam tantum tum tunc esse sum es est sumus
        estis sunt eram erat erant erit erunt fuit fuerunt fuerat fuisse sit sint esset essent
        potest possunt posse possit""",
    "ru": """этот эта это эти этого этой этому этом эту этих этим тот та то те того той тому том ту
        тех тем такой такая такое такие весь вся всё все всего всей всему всем всю всех сам сама
        само сами каждый другой один кто кого кому кем что чего чему чем чём какой какая какое какие
        который которая которое которые которого которой котором которую которых чей никто ничего
        ничто сей сия сие без в во для до за из к ко кроме между на над о об обо около от перед
        пред по под после при про против с со среди у через а и или либо но да ни если ибо когда как
        пока потому поэтому хотя хоть чтобы чтоб будто однако не нет бы б же ж ли ведь вот даже лишь
        ну разве только уж уже ещё еще где куда откуда зачем почему здесь тут там туда так также
        тоже тогда теперь потом всегда никогда опять очень более почти быть был была было были есть
        буду будет будут может мог могла можно надо должен въ съ къ какъ такъ""",
    "el": """ο η το οι τα του της των τον την τη τους τις ένας μια μία ένα ενός μιας έναν στο στη
        στην στον στα στους στις στου στης στων εκείνος εκείνη εκείνο εκείνοι εκείνα τέτοιος που πού
        οποίος οποία οποίο οποίοι οποίες ποιος ποια ποιο τι κάτι κάποιος κάποια κάποιο κανείς
        κανένας καμιά κανένα τίποτα κάθε όλος όλη όλο όλοι όλες όλα άλλος άλλη άλλο άλλοι άλλα σε με
        από για προς χωρίς κατά μετά παρά αντί ως μέχρι μεταξύ και κι ή ούτε είτε αλλά μα όμως ενώ
        αν εάν όταν αφού πριν επειδή γιατί ότι πως πώς ώστε όπως όπου σαν λοιπόν να θα ας δεν δε μην
        μη όχι ναι εδώ εκεί τώρα τότε πάντα ποτέ πια πιο πολύ τόσο έτσι ακόμα ακόμη μόνο πάλι είμαι
        είσαι είναι είμαστε είστε ήμουν ήταν έχω έχεις έχει έχουμε έχετε έχουν είχα είχε είχαν
        πρέπει μπορεί""",
    "grc": """ὁ ἡ τό οἱ αἱ τά τοῦ τῆς τῶν τῷ τῇ τοῖς ταῖς τόν τήν τούς τάς οὗτος αὕτη τοῦτο τούτου
        ταύτης τούτῳ ταύτῃ τοῦτον ταύτην οὗτοι ταῦτα τούτων τούτοις τούτους ὅδε ἥδε τόδε τάδε
        ἐκεῖνος ἐκείνη ἐκεῖνο ἐκείνου ἐκείνῳ ἐκεῖνον ἐκεῖνοι ἐκείνων ὅς ἥ ὅ οὗ ἧς ᾧ ᾗ ὅν ἥν οἵ αἵ ἅ
        ὧν οἷς αἷς οὕς ἅς ὅστις ἥτις οἵτινες τίς τί τίνος τίνι τίνα τις τι τινός τινί τινά τινές
        οὐδείς οὐδέν μηδείς μηδέν πᾶς πᾶσα πᾶν παντός πάντα πάντες πάντων πᾶσι πᾶσιν πάντας ἄλλος
        ἄλλο ἄλλοι ἄλλων ἕκαστος ἀμφί ἀνά ἄνευ ἀντί ἀπό ἀπ ἀφ διά δι εἰς ἐς ἐκ ἐξ ἐν ἕνεκα ἐπί ἐπ ἐφ
        κατά κατ καθ μετά μετ μεθ μέχρι παρά παρ περί πρό πρός σύν ξύν ὑπέρ ὑπό ὑπ ὑφ καί τε τ δέ δ
        μέν ἀλλά ἀλλ γάρ οὖν ἄρα ἆρα γε γ δή μήν τοι τοίνυν μέντοι καίτοι αὖ ἄν ἤ εἰ ἐάν εἴτε ὅτι
        διότι διό ὡς ὥστε ὥσπερ καθώς ἵνα ὅπως ὅτε ὅταν ἐπεί ἐπειδή ἕως πρίν οὐ οὐκ οὐχ οὐχί οὐδέ
        οὐδ οὔτε μή μηδέ μήτε οὐκέτι ὦ νῦν τότε ποτέ ἔτι ἤδη ἀεί πάλιν οὕτω οὕτως πῶς ποῦ ὅπου ἐκεῖ
        μᾶλλον μάλιστα εἰμί εἶ ἐστί ἐστίν ἐστι ἐστιν ἔστι ἔστιν ἐσμέν ἐστέ εἰσί εἰσίν εἰσι εἰσιν ἦν
        ἦσαν ἔσται εἴη ᾖ εἶναι ὤν οὖσα ὄν""",
    "zh": """的 地 得 了 着 著 过 過 吗 嗎 呢 吧 啊 呀 罢 罷 么 麼 之 乎 者 也 矣 焉 哉 所 其 此 这
        這 那 哪 这个 這個 那个 那個 这些 這些 那些 这样 這樣 那样 那樣 这里 這裡 那里 那裡 谁 誰
        什么 什麼 怎么 怎麼 何 每 各 某 个 個 些 在 从 從 向 往 对 對 给 給 把 被 将 將 比 为 為 于
        於 以 由 自 到 跟 同 和 与 與 及 或 或者 而 而且 并 並 且 但 但是 可是 然而 不过 不過 因
        因为 因為 所以 因此 如果 若 虽 雖 虽然 雖然 即使 只要 于是 於是 则 則 乃 不 没 沒 没有 沒有
        未 别 別 无 無 非 都 就 便 才 又 再 还 還 很 太 更 最 只 已 已经 已經 却 卻 亦 皆 是 有 会
        會 能 可 可以 要 应该 應該""",
}

# Contractions as (prefixes, suffixes). None means every listed word that triggers elision.
CONTRACTIONS: dict[str, list[tuple[str, str | None]]] = {
    "en": [
        ("i you we they he she it who that there what thou ye", "d ll"),
        ("i you we they who ye could would should might must", "ve"),
        ("you we they who ye what", "re"),
        ("he she it who that there here what where how", "s"),
        ("isn aren wasn weren hasn haven hadn don doesn didn", "t"),
        ("couldn wouldn shouldn mightn mayn mustn oughtn needn daren", "t"),
    ],
    "fr": [("l d j m t s c n qu jusqu lorsqu puisqu quoiqu quelqu", None)],
    "it": [("l d c m s t v n ch un dell all dall nell sull quest quell com dov anch", None)],
    "pt": [("d n", None)],
}


# The languages that can be guessed. Adding one changes the results for texts without a language.
LISTED_LANGUAGES = ("en", "fr", "de", "es", "it", "nl", "pt", "la", "ru")
_STOP_WORD_LANGUAGES = "ca da fi hr ja ko lt mk nb pl ro sl sv uk"
FUNCTION_WORD_LANGUAGES = (*OTHER_FUNCTION_WORDS, *_STOP_WORD_LANGUAGES.split())
_LONG_CODES = {
    "en": "eng english",
    "fr": "fra fre french",
    "de": "deu ger german",
    "es": "spa spanish",
    "it": "ita italian",
    "nl": "nld dut dutch",
    "pt": "por portuguese",
    "la": "lat latin",
    "ru": "rus russian",
    "nb": "no nor nob norwegian",
}
_SHORT_CODE = {name: code for code, names in _LONG_CODES.items() for name in names.split()}
# Running text is 30 to 60% function words; an unlisted language matches a list by chance only.
_MIN_FUNCTION_WORD_RATE = 0.2


@lru_cache(maxsize=1024)
def get_base_code(language: str) -> str:
    """Return the primary language code: "en" for "en-GB", "eng" and "English"."""
    code = re.split("[-_]", language.strip().lower())[0]
    return _SHORT_CODE.get(code, code)


def guess_language(counts: WordCounts) -> str:
    """Return the language with the highest function word rate, or "" if all are too low."""
    indices = np.flatnonzero(is_frequent(counts.counts, counts.total))
    membership = match_function_words(counts.forms[index].lower() for index in indices.tolist())
    rates = (membership * (counts.counts[indices, None] / counts.total)).sum(axis=0)
    return select_language(rates.tolist())


def select_language(rates: list[float]) -> str:
    """Return the guess, given the function word rate of each of `LISTED_LANGUAGES`."""
    max_rate = max(rates)
    return LISTED_LANGUAGES[rates.index(max_rate)] if max_rate >= _MIN_FUNCTION_WORD_RATE else ""


def is_frequent(counts: np.ndarray, totals: np.ndarray | float) -> np.ndarray:
    """Return which forms are frequent enough in their text to count in a function word rate."""
    return counts * 10_000.0 >= np.maximum(totals, 1)


def match_function_words(forms: Iterable[str]) -> np.ndarray:
    """Return whether each lower-case form is a function word in each of `LISTED_LANGUAGES`."""
    rows_by_word, membership = _build_language_table()
    return membership[np.fromiter(map(rows_by_word.get, forms, repeat(0)), np.intp)]


@cache
def get_function_words(code: str) -> frozenset[str]:
    _require_word_list("function words", FUNCTION_WORD_LANGUAGES, code)
    if get_base_code(code) not in OTHER_FUNCTION_WORDS:
        stop_words = import_module(f"spacy.lang.{get_base_code(code)}.stop_words").STOP_WORDS
        return frozenset(word.lower() for word in stop_words)
    words = {*_get_word_list(OTHER_FUNCTION_WORDS, code), *_get_word_list(PRONOUNS, code)}
    contractions = set()
    for prefixes, suffixes in CONTRACTIONS.get(get_base_code(code), ()):
        endings = (
            suffixes.split() if suffixes else [word for word in words if _triggers_elision(word)]
        )
        contractions |= {f"{prefix}'{ending}" for prefix in prefixes.split() for ending in endings}
        if suffixes:
            contractions |= set(endings)  # as a rule that splits at apostrophes leaves them
    return frozenset(words | contractions)


@cache
def get_pronouns(code: str) -> frozenset[str]:
    """Return the personal, possessive and reflexive pronouns, and their contractions."""
    _require_word_list("pronouns", PRONOUNS, code)
    pronouns = set(_get_word_list(PRONOUNS, code))
    return frozenset(word for word in get_function_words(code) if pronouns & set(word.split("'")))


def _get_word_list(lists: Mapping[str, str], code: str) -> list[str]:
    words = lists[get_base_code(code)].split()
    return words + [*map(_replace_final_acute, words)] if get_base_code(code) == "grc" else words


def _replace_final_acute(word: str) -> str:
    """Return the Greek `word` as printed before another word: a final acute becomes a grave."""
    decomposed = unicodedata.normalize("NFD", word)
    return unicodedata.normalize("NFC", re.sub("\u0301(?=[^αεηιουω]*$)", "\u0300", decomposed))


def _require_word_list(name: str, languages: Collection[str], code: str) -> None:
    if get_base_code(code) not in languages:
        language = f"the language {code!r}" if code else "these texts, whose language is not set"
        raise InputError(
            f"There is no list of {name} for {language}. Lists exist for "
            f"{', '.join(languages)}: set the works' language to one of these, or use "
            "family=words with the words to count in word_list or those to omit in stop_words.",
            code="unsupported_language",
        )


def _triggers_elision(word: str) -> bool:
    return unicodedata.normalize("NFD", word)[0] in "aeiouyh"


@cache
def _build_language_table() -> tuple[dict[str, int], np.ndarray]:
    """Return each function word's row in a matrix with a column per language. Row 0 is false."""
    word_sets = [get_function_words(code) for code in LISTED_LANGUAGES]
    words = ["", *set[str]().union(*word_sets)]
    membership = np.array([[word in word_set for word_set in word_sets] for word in words])
    return {word: row for row, word in enumerate(words)}, membership
