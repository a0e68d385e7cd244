# masks_test watches what the decoders ask of json-c.
$(BUILD)/tests/unit/shared/codec/masks_test: SW_LDFLAGS += \
	-Wl,--wrap=sw_json_pick,--wrap=sw_json_pick_checking_duplicates,--wrap=sw_json_member,--wrap=json_object_object_get,--wrap=json_object_get_object,--wrap=json_object_equal
