foreach(name IN ITEMS CorrectRuntimes Steps FalseAlarms FaultsOfFusion Cost)
  add_test(NAME hub.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python hub
      ${CMAKE_CURRENT_SOURCE_DIR}/hub_test.py ${name})
  # They share the models that they fetch, and one compares times.
  set_tests_properties(hub.${name} PROPERTIES
    LABELS hub TIMEOUT 3600 RUN_SERIAL ON ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)
endforeach()
