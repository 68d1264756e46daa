#include "transcode/common/language.h"

#include <libavutil/avstring.h>
#include <libavutil/common.h>

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Each code of ISO 639-2, bibliographic ones too, that has one in ISO 639-1, and then that. */
static const char pairs[] =
    "aaraa abkab afraf akaak albsq amham araar argan armhy asmas avaav aveae aymay azeaz bakba bambm baqeu belbe "
    "benbn bihbh bisbi bodbo bosbs brebr bulbg burmy catca cescs chach chece chizh chucu chvcv corkw cosco crecr "
    "cymcy czecs danda deude divdv dutnl dzodz ellel engen epoeo estet euseu eweee faofo fasfa fijfj finfi frafr "
    "frefr fryfy fulff geoka gerde glagd glega glggl glvgv greel grngn gujgu hatht hauha hebhe herhz hinhi hmoho "
    "hrvhr hunhu hyehy iboig iceis idoio iiiii ikuiu ileie inaia indid ipkik islis itait javjv jpnja kalkl kankn "
    "kasks katka kaukr kazkk khmkm kikki kinrw kirky komkv konkg korko kuakj kurku laolo latla lavlv limli linln "
    "litlt ltzlb lublu luglg macmk mahmh malml maomi marmr mayms mkdmk mlgmg mltmt monmn mrimi msams myamy nauna "
    "navnv nblnr ndend ndong nepne nldnl nnonn nobnb norno nyany ocioc ojioj orior ormom ossos panpa perfa plipi "
    "polpl porpt pusps quequ rohrm ronro rumro runrn rusru sagsg sansa sinsi slksk slosk slvsl smese smosm snasn "
    "sndsd somso sotst spaes sqisq srdsc srpsr sswss sunsu swasw swesv tahty tamta tattt telte tgktg tgltl thath "
    "tibbo tirti tonto tsntn tsots tuktk turtr twitw uigug ukruk urdur uzbuz venve vievi volvo welcy wlnwa wolwo "
    "xhoxh yidyi yoryo zhaza zhozh zulzu ";

static bool is_well_formed(const char *tag)
{
    size_t length = strspn(tag, LETTERS);
    if (length < 2 || length > 3)
        return false;
    for (tag += length; *tag == '-' || *tag == '_'; tag += length) {
        length = strspn(++tag, LETTERS "0123456789");
        if (length < 1 || length > 8)
            return false;
    }
    return *tag == '\0';
}

bool nvt_language_tag(const char *language, char tag[NVT_LANGUAGE_SIZE])
{
    *tag = '\0';
    if (!language || strlen(language) >= NVT_LANGUAGE_SIZE || !is_well_formed(language) ||
        av_strcasecmp(language, "und") == 0)
        return false;
    if (strcmp(language, "sve") == 0) /* FFmpeg's word for QuickTime's Swedish */
        language = "sv";
    size_t length = strspn(language, LETTERS);
    const char *rest = language + length;
    for (const char *pair = pairs; *pair && length == 3; pair += sizeof "deude") {
        if (av_strncasecmp(pair, language, 3) == 0) {
            language = pair + 3;
            length = 2;
        }
    }
    while (length-- > 0)
        *tag++ = (char)av_tolower(*language++);
    for (; *rest; rest++)
        *tag++ = (char)(*rest == '_' ? '-' : *rest);
    *tag = '\0';
    return true;
}

/* The first pair from @p from on that has the tag's language, or NULL. */
static const char *find_pair(const char *from, const char *tag)
{
    for (const char *pair = from; *pair && strcspn(tag, "-") == 2; pair += sizeof "deude")
        if (strncmp(pair + 3, tag, 2) == 0)
            return pair;
    return NULL;
}

bool nvt_language_is_common(const char *tag)
{
    return find_pair(pairs, tag);
}

void nvt_language_code(char tag[NVT_LANGUAGE_SIZE], bool bibliographic)
{
    char code[4];
    av_strlcpy(code, tag, FFMIN(sizeof code, strcspn(tag, "-") + 1));
    for (const char *pair = pairs; (pair = find_pair(pair, tag)); pair += sizeof "deude") {
        av_strlcpy(code, pair, sizeof code);
        if (av_match_name(code, "alb,arm,baq,bur,chi,cze,dut,fre,geo,ger,gre,ice,mac,mao,may,per,rum,slo,tib,wel") ==
            bibliographic)
            break;
    }
    av_strlcpy(tag, code, NVT_LANGUAGE_SIZE);
}
