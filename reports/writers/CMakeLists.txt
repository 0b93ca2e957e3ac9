lockstep_add_library(report_writers COLD
  SOURCES
    diff_report.cc finding_text.cc graph_excerpt.cc junit.cc page.cc page_parts.cc report_folder.cc
  USES report_model)

foreach(file IN ITEMS
    page.html page.css findings.css overview.css
    dom.js summary.js graph_layout.js graph.js finding.js finding_list.js
    coverage.js timeline.js targets.js main.js
    diff.html diff.css diff_chart.js diff.js)
  lockstep_embed_text(lockstep_report_writers page/${file})
endforeach()
