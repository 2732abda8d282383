/* Every file of entry points has a constructor. Side by side, they bring in no page of a library that is never called. */
SECTIONS { .text.constructors : { *(.text*._GLOBAL__sub_I_* .text*.*__static_initialization_and_destruction_* .text*.__cxx_global_var_init*) } }
INSERT BEFORE .text;
