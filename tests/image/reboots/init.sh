#!/bin/sh
# The first process of a guest: runs /script in the image, in a folder that outlasts the boot.
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t sysfs sys /sys
disk() {
    until serial=$(grep -l "^$1" /sys/block/nvme*/device/serial 2>/dev/null); do sleep 0.1; done
    echo "/dev/$(echo "$serial" | cut -d/ -f4)"
}
insmod /squashfs.ko
mount -t squashfs -o ro "$(disk image)" /root
mount -t ext4 "$(disk state)" /root/mnt
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t devtmpfs dev /root/dev
mount -t tmpfs tmp /root/tmp
hostname guest
cp /script /root/tmp/script
chroot /root /bin/sh /tmp/script >/dev/ttyS1 2>&1
umount /root/mnt
poweroff -f
