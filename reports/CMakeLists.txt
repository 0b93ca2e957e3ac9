find_package(nlohmann_json REQUIRED)

lockstep_add_layer(
  SOURCES
    baseline.cc
    difference.cc
    finding.cc
    finding_text.cc
    json.cc
    junit.cc
    merge.cc
    report.cc
    report_folder.cc
    report_json.cc
    tally.cc
    text.cc
  USES specs)
target_link_libraries(lockstep_reports PRIVATE nlohmann_json::nlohmann_json)
