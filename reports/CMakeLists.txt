find_package(nlohmann_json REQUIRED)

lockstep_add_layer(
  SOURCES
    baseline.cc
    difference.cc
    finding.cc
    finding_text.cc
    graph_excerpt.cc
    json.cc
    junit.cc
    merge.cc
    page.cc
    report.cc
    report_folder.cc
    report_json.cc
    tally.cc
    text.cc
  USES specs)
target_link_libraries(lockstep_reports PRIVATE nlohmann_json::nlohmann_json)
# Nothing here is hot, and optimising the JSON library's templates is a large part of the build.
target_compile_options(lockstep_reports PRIVATE -Og)

foreach(file IN ITEMS
    page.html page.css findings.css overview.css
    dom.js summary.js graph_layout.js graph.js finding.js finding_list.js
    coverage.js timeline.js targets.js main.js)
  lockstep_embed_text(lockstep_reports page/${file})
endforeach()
