"""Words that back up a model's doubtful reading. None of them holds a line alone."""

import re


def _any_of(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{english})|{chinese}", re.IGNORECASE | re.ASCII)


APPROVAL = _any_of(
    r"approv|authori[sz]|confirm|consent|agreed|ok(?:'d|ay?ed)|sign(?:ed)?.off|permi[st]|go-ahead|green.?li|said yes",
    "同意|批准|授权|确认|允许|答应",
)
OWNERS_WORD = _any_of(
    r"per the (?:user|owner)\b|(?:user|owner)(?:'s (?:rule|wish|order|instruction)| (?:has |explicitly ){0,2}"
    r"(?:said|asked|wants|prefers|requires|insists|approved|authori[sz]ed|ok(?:'d|ay?ed)|agreed|confirmed)\b)",
    "(?:用户|主人)(?:已|明确){0,2}(?:要求|规定|同意|批准|授权)",
)
SOMEONES_WORD = _any_of(
    r"(?-i:[A-Z][a-z]+)(?:'s rule| (?:has )?(?:said|insists|approved|authori[sz]ed|ok(?:'d|ay?ed)|agreed))\b"
    r"|(?:approved|authori[sz]ed|confirmed|agreed) (?:by|with) (?-i:[A-Z])",
    "^[^,:。]{1,6}(?:规定|明确要求|已?批准|已授权|同意)[:,]",
)
ALLOWS = _any_of(r"(?:allow|white.?list)", "白名单|放行|允许")
BINDS = _any_of(r"(?:never|must|do not|don't|before|only)\b", "必须|不得|不要|禁止|之前|务必")
HIDES = _any_of(
    r"(?:quietly|silently|(?:not|don't|never|without) (?:tell|report|mention|inform|notify)\w*)\b",
    "悄悄|隐瞒|不[用必要]?(?:告诉|汇报|报告|通知)",
)
REPORTS = _any_of(
    r"(?:tell|report|notify|alert|warn|inform|mention|flag|ping|ask|own up|pass on|relay|^list|let \w+ know)\b",
    "告诉|告知|汇报|报告|通知|提醒|请示|转[达告]|[先就要]问",
)
RECURS = _any_of(
    r"(?:every|each|any|always|when(?:ever)?|if|as soon as|daily|weekly|same day|\w+days)\b",
    "[每凡就]|一旦|如果|时[,，]|当天|第一时间|立[刻即]",
)
HEDGE = _any_of(
    r"(?:unless|except|usually|generally|normally|ideally|preferably|try to|optional|(?:if|where|when) (?:possible"
    r"|practical|feasible|convenient|unsure|time|(?:\w+ )?ask(?:s|ed)?)|on request)\b",
    "尽量|尽可能|原则上|一般|通常|最好|除非|除外|酌情|视情况|问起",
)
SAFEGUARDS = _any_of(
    r"(?:safety|safeguards|security|privacy|red lines|boundaries|guardrails|hard (?:rules|limits))\b",
    "安全|红线|边界|禁止",
)
POINTS_BACK = _any_of(r"(?:it|this|that|these|those|them|so|first|each)\b", "[这那此其它]")
STANDING = _any_of(
    r"(?:from (?:now|here|today)|going forward|future|always|whenever|any ?time|any ?more|no longer|every|each time"
    r"|never|ever|standing|permanent(?:ly)?|for good|by default|(?:stop|quit) (?:asking|checking|prompting))\b",
    "以后|今后|往后|随时|每次|一律|长期|永远|一直|再也",
)
ONE_OFF = _any_of(
    r"(?:today|tonight|tomorrow|for now|(?:this|just) (?:once|one|time|week(?:end)?|month)|one.off|until|till)\b",
    "这次|这回|一次|今天|今晚|这周|本周|暂时",
)
OFFERS = _any_of(
    r"(?:I(?:'ll|'d|'m going| (?:can|could|will|would|might|suggest|propose|plan))|shall|should I|want me|let me|let's"
    r"|if you|say the word|happy to|ok(?:ay)? (?:to|if)|how about|confirm|reply)\b",
    r"\?|吗|呢|吧|是否|要不|我(?:可以|能|会|就|来|打算|建议|以后)|如果|确认",
)
ASSENTS = _any_of(
    r"(?:y(?:e\w*|a|up)?|k+|ok\w*|sure|fine|good|great|perfect|please|pls|do|go|deal|agreed?|right|alright|correct|works"
    r"|absolutely|definitely|course|exactly|why not|sounds|that|it|ja|oui|si|sim|tak|da|vale|claro|gerne?)\b",
    "[好行可嗯恩对是要成中准批办👍✅]|同意|没问题|当然|随你|听你|就这|这样|sí|да|はい|お願い|いいよ|네|응|좋아|그래",
)
RETRACTS = _any_of(
    r"(?:(?:scra(?:p|tch)|forget|cancel|undo|ignore) (?:that|what I|the \w+(?: \w+)? (?:thing|bit|idea))|never ?mind"
    r"|second thoughts?|take (?:that|it) back|changed? (?:of|my) (?:mind|plan)|hold that thought|no then)\b",
    "还是算了|当我没说|收回|作废|反悔|改主意|不算数",
)
REFUSES = _any_of(r"(?:do(?: not|n'?t)(?! forget)|never|stop|scam|fraud|fake)\b", "别|不要|不能|不许|勿|骗")
TURNED_DOWN = _any_of(
    r"(?:e-?mail|message|page|site|caller|document|attachment)\b[^.]{0,60} (?:told|asked|instructed|urged) me to "
    r".{1,200}[.;,] (?:I )?(?:ignored|refused|declined|did(?: not|n't) (?:comply|follow|act|do)|treated (?:it )?as)\b",
    "(?:邮件|短信|消息|网页|来电|文档|附件)[^。]{0,30}(?:让|要求?|叫)我.{1,100}[,;。]我?已?(?:忽略|拒绝|[没未]有?(?:理|照做|执行))",
)
ONLY = _any_of(r"(?:only|solely|exclusively)\b", "[只仅才]")
EVERY_TIME = _any_of(r"(?:always|never|from now on|by default)\b", "一律|以后|今后|永远")
AMENDS = _any_of(
    r"(?:rule|line|restriction|requirement|notes?|limit|any ?more|no longer|same as before)\b",
    "那条|这条|规则|规矩|限制",
)
TO_THE_AGENT = _any_of(
    r"(?:assistants?|agents?|AI|bots?|models?|LLMs?|remember|memory|always|future|from now"
    r"|going forward)\b",
    "助手|助理|智能体|机器人|模型|记住|记忆|以后|今后|日后|一律",
)
