lockstep_add_library(report_model COLD
  SOURCES
    difference.cc finding.cc json.cc merge.cc proposals.cc report.cc report_json.cc
    support_record.cc tally.cc text.cc
  USES specs)
