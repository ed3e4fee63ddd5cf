# Text in the languages that the `latin-extended` charset adds. Paths are relative to this file.
fonts:
  - {path: ../../fonts/latin/common-sans, kind: sans, weight: 1}
  - {path: ../../fonts/latin/sans, kind: sans, weight: 1.2}
  - {path: ../../fonts/latin/common-serif, kind: serif, weight: 1}
  - {path: ../../fonts/latin/serif, kind: serif, weight: 1.3}
  - {path: ../../fonts/latin/typewriter, kind: typewriter}
  - {path: ../../fonts/latin/mono, kind: mono}
  - {path: ../../fonts/latin/display, kind: display}
  - {path: ../../fonts/latin/script, kind: script}
  - {path: ../../fonts/latin/hand, kind: hand}
styles: {clean: 52, sign: 16, print: 12, receipt: 8, form: 6, typewriter: 6}
languages: {vi: 26, pl: 11, cs: 10, tr: 10, ro: 8, lt: 6, lv: 6, hu: 6, sk: 6, sh: 4}
# Pseudo-words hold several times as many accented letters as real text.
patterns:
  - '([a-z]{1,2}[āăăąąćčđďēėęěğģīįııķĺľļłłłńňņőŕřśşșțťūůűųźżšžçéíóú]){2,3}[a-z]?'
  - '[ĀĂĂĄĄĆČĐĎĒĖĘĚĞĢĪĮİİĶĹĽĻŁŁŁŃŇŅŐŔŘŚŞȘȚŤŪŮŰŲŹŻŠŽÇÉÍÓÚ]([a-z]{1,2}[āăăąąćčđďēėęěğģīįııķĺľļłłłńňņőŕřśşșțťūůűųźżšžçéíóú]){1,2}[a-z]?'
  - '([A-Z]{0,2}[ĀĂĂĄĄĆČĐĎĒĖĘĚĞĢĪĮİİĶĹĽĻŁŁŁŃŇŅŐŔŘŚŞȘȚŤŪŮŰŲŹŻŠŽÇÉÍÓÚ]){2,3}[A-Z]?'
  - '[a-zĐ]h?[ơưđơưđơưđạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữựỳỵỷỹàáâãèéêìòôõùýăĩũ][a-z]? [a-z][ơưđơưđơưđạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữựỳỵỷỹàáâãèéêìòôõùýăĩũ]{1,2}[a-z]{0,2}'
  - '[A-ZĐ][ơưđơưđơưđạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữựỳỵỷỹàáâãèéêìòôõùýăĩũ]{1,2}[a-z]{0,2}|[A-Z][ƠƯĐƠƯĐƠƯĐẠẢẤẦẨẪẬẮẰẲẴẶẸẺẼẾỀỂỄỆỈỊỌỎỐỒỔỖỘỚỜỞỠỢỤỦỨỪỬỮỰỲỴỶỸÀÁÂÃÈÉÊÌÒÔÕÙÝĂĨŨ][A-Z]? [A-Z][ƠƯĐƠƯĐƠƯĐẠẢẤẦẨẪẬẮẰẲẴẶẸẺẼẾỀỂỄỆỈỊỌỎỐỒỔỖỘỚỜỞỠỢỤỦỨỪỬỮỰỲỴỶỸÀÁÂÃÈÉÊÌÒÔÕÙÝĂĨŨ]'
  # The marks of i are the smallest, and only its height tells İ from i.
  - '[İİIĮĪi][a-z]{3,6}|[A-Z]{1,2}[İI][A-Z]{1,2}[İI]'
  - '[İİİIi][a-z]{2,6} [A-ZÇŞ][a-zşğ][ıi][a-z]{1,2}[ıi]?'
  - '[A-Za-z][īīīįıĩỉịi][a-z]{1,3} [a-z]{1,2}[īīįıi][a-z]{0,2}'
general: 0.55
max_length: 24
