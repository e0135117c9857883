tilewright_folder(schedules USES tilewright_te)
