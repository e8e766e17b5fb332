#let report = json(bytes(sys.inputs.data)).report
#let faint(body) = text(fill: rgb("#57606a"), body)
#let rule = line(length: 100%, stroke: 0.5pt + rgb("#d0d7de"))

#set document(title: "Lung screening report", date: none)
#set text(font: "Source Sans Pro", size: 9.5pt)
#set par(spacing: 0.75em, leading: 0.5em)
#set page(paper: "a4", margin: (x: 14mm, top: 14mm, bottom: 20mm), footer: context text(7.5pt, faint[
  *#report.notice* #h(1fr) #report.patient · page #counter(page).display("1 of 1", both: true)
]))

#grid(
  columns: (1fr, auto), align: (left, right), column-gutter: 6mm,
  [#text(13pt, strong(report.patient)) \ #faint(report.patient_details)],
  [*Lung cancer screening CT · #report.status* \ #faint(report.exam)],
)

#block(above: 4mm, below: 4mm, stroke: 1.2pt + rgb(report.colour), radius: 3pt, clip: true, grid(
  columns: (30mm, 1fr, 36mm), align: (center + horizon, left + horizon, center + horizon),
  fill: (rgb(report.colour), none, black), inset: (2mm, 3mm, 0mm),
  text(fill: white)[#report.standard #parbreak() #text(34pt, strong(report.category)) #parbreak() #report.meaning],
  [
    #text(12pt, strong(report.summary))

    #for warning in report.warnings { par(text(fill: rgb("#b3121f"), strong(warning))) }

    *Next:* #report.management #report.due

    *Rule:* #report.rule

    *Risk:* #report.risks.join(" ")
  ],
  image(report.overview, width: 100%, height: 34mm, fit: "contain"),
))

#for nodule in report.nodules {
  block(breakable: false, grid(
    columns: (1fr, 90mm), column-gutter: 3mm,
    [
      #box(fill: rgb(nodule.colour), inset: (x: 3pt), outset: (y: 2.5pt), radius: 2pt, text(fill: white, strong(nodule.category)))
      #text(10.5pt)[*No. #nodule.number: #nodule.title*]

      #nodule.size #if nodule.change != "" [\ *#nodule.change*]

      #set text(8.5pt)
      #faint(nodule.rule)

      #grid(
        columns: (auto, auto, auto, 1fr), column-gutter: 2mm, row-gutter: 0.5em,
        ..nodule.attributes.map(((name, value)) => (faint(name), value)).flatten(),
      )
      #for note in nodule.notes { par(emph(note)) }
    ],
    [#image(nodule.picture, width: 100%) #text(8pt, faint(nodule.position))],
  ))
  rule
}

#if report.other_findings != "" { par[*Other findings:* #report.other_findings] }
#if report.comment != "" { par[*Comment:* #report.comment] }

#set text(8.5pt)
*Technique:* #report.technique

*Comparison:* #report.comparison

#for note in report.notes { par(note) }

#text(7.5pt, faint[#report.provenance · study #report.study_uid])
