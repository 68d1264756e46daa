# Reads the preprocessed nvEncodeAPI.h and lists the fields of its structs as macro calls, for fields.c.
{ text = text " " $0 }

function field(declaration, is_union,    bits, pointer, count, words, last, name, type, kind) {
    bits = sub(/:.*/, "", declaration)
    pointer = gsub(/\*/, " ", declaration)
    count = sub(/\[.*/, "", declaration)
    last = split(declaration, words, " ")
    if (last < 2)
        return
    name = words[last]
    type = words[1]
    if (is_union)
        kind = (type in structs) ? "MEMBER" : ""
    else if (name ~ /^reserved/)
        kind = name == "reservedInternal" ? "" : bits || (pointer && !count) ? "RESERVED" : "RESERVED_BYTES"
    else if (pointer || type ~ /_PTR$/)
        kind = "POINTER"
    else if (type == "GUID")
        kind = "IDENTIFIER"
    else
        kind = ((type in structs) ? "NESTED" : "NUMBER") (count ? "_ARRAY" : "")
    if (kind != "")
        print "    " kind "(" (kind ~ /NESTED|MEMBER/ ? type ", " : "") name ")"
}

END {
    while (match(text, /typedef +(struct|union) +_NV[A-Za-z0-9_]* *[{][^}]*[}] *[A-Za-z0-9_]+/)) {
        split(substr(text, RSTART, RLENGTH), parts, /[{}]/)
        text = substr(text, RSTART + RLENGTH)
        name = parts[3]
        gsub(/ /, "", name)
        if (name ~ /FUNCTION_LIST/)
            continue
        print "BEGIN_STRUCT(" name ")"
        total = split(parts[2], declarations, ";")
        for (i = 1; i <= total; i++)
            field(declarations[i], parts[1] ~ /union/)
        print "END_STRUCT"
        structs[name] = structs["NV_ENC_CONFIG_HEVC_VUI_PARAMETERS"] = 1
    }
}
