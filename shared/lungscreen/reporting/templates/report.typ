#let report = json(bytes(sys.inputs.data)).report
#let colour = rgb(report.colour)
#let hairline = 0.5pt + rgb("#d0d7de")
#let faint(body) = text(fill: rgb("#57606a"), body)
#let prompt(words) = emph("[" + words + "]")
#let section(title) = block(above: 4mm, below: 2mm, sticky: true, text(8.5pt, tracking: 0.5pt, faint(strong(upper(title)))))
#let paragraphs(all) = for each in all { par[#strong(each.title + ":") #each.text] }
// Text with a picture at its right. The picture may be none.
#let beside(words, picture, height: 27mm, ..style) = block(width: 100%, ..style, if picture == none { words } else {
  grid(columns: (1fr, auto), column-gutter: 3mm, words, image(picture, height: height))
})
#let ruled = (stroke: (top: hairline), inset: (top: 2mm), spacing: 2mm)

#set document(title: report.title, date: none)
#set text(font: "Source Sans Pro", size: 9.5pt)
#set par(spacing: 0.75em, leading: 0.5em)
#set page(paper: "a4", margin: (x: 14mm, top: 14mm, bottom: 20mm), footer: context text(7.5pt, faint[
  #report.patient · #report.exam · #report.status #h(1fr) page #counter(page).display("1 of 1", both: true) \
  *#report.notice*
]))

#grid(
  columns: (1fr, auto), align: (left, right), column-gutter: 6mm,
  [#text(13pt, strong(report.patient)) \ #faint(report.patient_details)],
  [*#report.title* \ #faint(report.exam) \ *#report.status*],
)

#section("Impression")
#block(stroke: 1.2pt + colour, radius: 3pt, clip: true, grid(
  columns: (30mm, 1fr), align: (center + horizon, left + horizon), fill: (colour, none), inset: (2mm, 3mm),
  text(fill: white)[
    #report.standard

    #if report.category == "" { text(13pt, strong(report.meaning)) } else [
      #text(32pt, strong(report.category))

      #report.meaning
    ]
  ],
  for line in report.impression {
    par(if line.role == "assessment" {
      text(12pt, strong(line.text))
    } else if line.role == "warning" {
      text(fill: rgb("#b3121f"))[*Caution:* #line.text #if line.prompt != none { prompt(line.prompt) }]
    } else if line.role in ("next_step", "amendment") {
      strong(line.text)
    } else {
      line.text
    })
  },
))

#beside(above: 4mm, height: 30mm, grid(
  columns: (auto, 1fr), column-gutter: 3mm, row-gutter: 0.75em,
  [*Indication*], report.indication,
  [*History*], report.history,
  [*Technique*], (report.technique, ..report.notes).join(" "),
  [*Comparison*], report.comparison,
), report.overview)

#section("Findings")
#report.nodule_count #if report.nodules != () { text(8.5pt, faint[Pictures: outline yellow, solid core green, long axis red, short axis blue.]) }

#for nodule in report.nodules.filter(nodule => not nodule.in_table) {
  beside(breakable: false, ..ruled, [
    #if nodule.category != "" {
      box(fill: rgb(nodule.colour), inset: (x: 3pt), outset: (y: 2.5pt), radius: 2pt, text(fill: white, strong(nodule.category)))
    }
    *Nodule #nodule.number: #nodule.title*

    #show regex("[-\\d.,]+ (mm³?|HU)"): box
    #nodule.size \
    #nodule.position. #nodule.description

    #if nodule.change != "" { par(nodule.change) }
    #set text(8.5pt)
    #faint[#nodule.rule #nodule.notes.map(prompt).join(" ")]
  ], nodule.picture)
}

#let others = report.nodules.filter(nodule => nodule.in_table)
#if others != () {
  block(sticky: true, width: 100%, ..ruled)[*Other nodules*]
  set text(8.5pt)
  table(
    columns: (auto, auto, 1fr) + (auto,) * (report.table_headings.len() - 3),
    stroke: (_, row) => if row > 0 { (top: hairline) }, inset: (left: 0pt, right: 4mm, y: 1.1mm),
    table.header(..report.table_headings.map(faint)),
    ..others.map(nodule => nodule.cells).flatten(),
  )
}

#if report.chest != () {
  beside(height: 36mm, ..ruled, paragraphs(report.chest), report.emphysema_picture)
}

#v(2mm)
#section("Appendix: the models' scores")
#set text(8pt)
#paragraphs(report.appendix)
#for nodule in report.nodules.sorted(key: nodule => nodule.number) {
  par[
    *Nodule #nodule.number.* #nodule.attributes.map(pair => pair.join(": ")).join(" · ")
    #if nodule.in_table { nodule.notes.map(prompt).join(" ") }
  ]
}

#text(7.5pt, faint[#report.provenance · study #report.study_uid])
